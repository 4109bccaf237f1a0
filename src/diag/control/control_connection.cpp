#include "diag/control/control_connection.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <exception>
#include <utility>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"
#include "diag/control/control_address.hpp"

namespace bobbin::detail {
namespace {

bool is_root_or_own(std::optional<uid_t> user) noexcept { return user == 0U || user == system_call(SYS_geteuid); }

// In a user namespace, every user without a mapping appears as the overflow id, the host's root included. Where all ids
// have a mapping, the overflow id is an ordinary user's.
bool is_unmapped(uid_t user) {
  if (read_system_file("/proc/self/uid_map").find(" 4294967295\n") != std::string::npos) return false;
  const std::string setting = read_system_file("/proc/sys/kernel/overflowuid");
  constexpr uid_t kDefault = 65534;
  return user == parse_positive(std::string_view(setting).substr(0, setting.find('\n'))).value_or(kDefault);
}

// Only the owner can enter such a folder, so any other peer that has connected is privileged over all of our files.
bool is_in_private_folder(int socket) {
  sockaddr_un address{};
  socklen_t size = sizeof address - 1;
  if (system_call(SYS_getsockname, socket, &address, &size) != 0) return false;
  const std::string_view path = address.sun_path;
  return is_root_or_own(sole_user_of(std::string(path.substr(0, path.rfind('/')))));
}

// The socket file's mode is not enough: it can be changed, and the process can change its user.
bool is_trusted(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (system_call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  return is_root_or_own(peer.uid) || (is_unmapped(peer.uid) && is_in_private_folder(socket));
}

}  // namespace

ControlConnection::ControlConnection(OwnedDescriptor socket, const ControlLimits& limits)
    : socket_(std::move(socket)), reply_time_(limits.reply_time), deadline_(real_now() + limits.request_time) {
  if (!is_trusted(descriptor())) reply(kReplyError, "permission denied: it answers only its own user and root");
}

bool ControlConnection::advance(const Responder& respond) {
  if (!is_replying() && !receive(respond)) return false;
  if (!is_replying() && real_now() >= deadline_) reply(kReplyError, "the request took too long to arrive");
  return !is_replying() || (send() && real_now() < deadline_);
}

// Returns false if the client has gone.
bool ControlConnection::receive(const Responder& respond) {
  std::array<char, kLongestRequest> chunk{};
  const long size = system_call(SYS_read, descriptor(), chunk.data(), kLongestRequest - request_.size());
  if (size <= 0) return size == -EAGAIN || size == -EINTR;
  request_.append(chunk.data(), static_cast<std::size_t>(size));
  if (const std::size_t end = request_.find('\n'); end != std::string::npos) {
    try {
      reply(kReplyOk, respond(std::string_view(request_).substr(0, end)));
    } catch (const std::exception& error) {
      reply(kReplyError, error.what());
    }
  } else if (request_.size() == kLongestRequest) {
    reply(kReplyError, fmt::format("a request is one line of at most {} bytes", kLongestRequest));
  }
  return true;
}

// Returns whether there is more to send.
bool ControlConnection::send() noexcept {
  while (sent_ < head_.size() + body_.size()) {
    const std::string_view rest = sent_ < head_.size() ? std::string_view(head_).substr(sent_)
                                                       : std::string_view(body_).substr(sent_ - head_.size());
    const long size = system_call(SYS_sendto, descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL, nullptr, 0);
    if (size < 0) return size == -EAGAIN || size == -EINTR;
    sent_ += static_cast<std::size_t>(size);
  }
  return false;
}

void ControlConnection::reply(std::string_view status, std::string body) {
  head_ = fmt::format("{} {}\n", status, body.size());
  body_ = std::move(body);
  deadline_ = real_now() + reply_time_;
}

}  // namespace bobbin::detail
