#pragma once

#include <hiredis/hiredis.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "setting.hpp"

namespace clients {

/// A connection, through hiredis's ordinary blocking calls.
class Redis {
 public:
  explicit Redis(bool is_over_tcp = true)
      : context_(is_over_tcp ? redisConnect("127.0.0.1", std::stoi(setting("REDIS_PORT")))
                             : redisConnectUnix(setting("SERVER_SOCKET").c_str()),
                 redisFree) {
    if (!is_healthy()) throw std::runtime_error(context_->errstr);
  }

  [[nodiscard]] bool is_healthy() const { return context_->err == 0; }

  /// Queues a command, whose reply run() drops.
  void queue(const std::string& command) {
    redisAppendCommand(context_.get(), command.c_str());
    ++queued_;
  }

  /// Returns the text of the reply, or of its last element.
  std::string run(const std::string& command) {
    queue(command);
    std::unique_ptr<void, void (*)(void*)> owned(nullptr, freeReplyObject);
    for (int left = std::exchange(queued_, 0); left > 0; --left) {
      void* next = nullptr;
      if (redisGetReply(context_.get(), &next) != REDIS_OK) throw std::runtime_error(context_->errstr);
      owned.reset(next);
    }
    const auto* reply = static_cast<const redisReply*>(owned.get());
    if (reply->type == REDIS_REPLY_ERROR) throw std::runtime_error(reply->str);
    if (reply->elements > 0) reply = reply->element[reply->elements - 1];
    return reply->str != nullptr ? reply->str : "";
  }

 private:
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  int queued_ = 0;
};

}  // namespace clients
