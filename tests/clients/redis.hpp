#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "setting.hpp"

namespace clients {

/// A connection, through hiredis's ordinary blocking calls.
class Redis {
 public:
  Redis() : context_(redisConnect("127.0.0.1", std::stoi(setting("REDIS_PORT"))), redisFree) {
    if (context_->err != 0) throw std::runtime_error(context_->errstr);
  }

  /// Returns the text of the reply, or of its last element.
  std::string run(const std::string& command) {
    const std::unique_ptr<void, void (*)(void*)> owned(redisCommand(context_.get(), command.c_str()), freeReplyObject);
    if (!owned) throw std::runtime_error(context_->errstr);
    const auto* reply = static_cast<const redisReply*>(owned.get());
    if (reply->type == REDIS_REPLY_ERROR) throw std::runtime_error(reply->str);
    if (reply->elements > 0) reply = reply->element[reply->elements - 1];
    return reply->str != nullptr ? reply->str : "";
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

}  // namespace clients
