#include "diag/control/control_server.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/futex.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::milliseconds kPauseAfterError{100};

}  // namespace

ControlServer::ControlServer(const ControlListener& listener, Responder respond, ControlLimits limits,
                             Background background)
    : listener_(listener), respond_(std::move(respond)), limits_(limits), background_(std::move(background)) {}

void ControlServer::run() noexcept {
  for (;;) {
    try {
      if (!serve_once()) return;
    } catch (const std::exception&) {
      clients_.clear();  // out of memory, so free their buffers
      pause_platform_thread(kPauseAfterError);
    }
  }
}

bool ControlServer::serve_once() {
  const Deadline next_work = background_ ? background_() : kNever;
  const Deadline time = real_now();
  const bool accepts = time >= next_accept_;
  Deadline wake_up = std::min(accepts ? kNever : next_accept_, next_work);
  std::vector<pollfd> watched{{.fd = accepts ? listener_.descriptor() : -1, .events = POLLIN, .revents = 0}};
  for (const ControlConnection& client : clients_) {
    const short events = client.is_replying() ? POLLOUT : POLLIN;
    watched.push_back({.fd = client.descriptor(), .events = events, .revents = 0});
    wake_up = std::min(wake_up, client.deadline());
  }
  timespec limit = to_timespec(std::max(wake_up, time) - time);
  const long ready =
      system_call(SYS_ppoll, watched.data(), watched.size(), wake_up == kNever ? nullptr : &limit, nullptr, 0);
  if (ready < 0 && ready != -EINTR) pause_platform_thread(kPauseAfterError);

  if (!listener_.is_intact() || (watched.front().revents & POLLHUP) != 0) return false;
  if ((watched.front().revents & POLLIN) != 0) accept_client();
  for (auto client = clients_.begin(); client != clients_.end();) {
    const std::size_t held = client->reply_bytes();
    const bool is_open = client->advance(respond_);
    const bool holds_more = is_open && client->reply_bytes() > held;
    client = is_open ? std::next(client) : clients_.erase(client);
    if (holds_more) break;  // enforce the limit on reply bytes before building another reply
  }
  drop_excess_clients();
  return true;
}

void ControlServer::accept_client() {
  const long socket = system_call(SYS_accept4, listener_.descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket >= 0) {
    clients_.emplace_back(OwnedDescriptor(socket, "cannot accept"), limits_);
  } else if (socket != -EAGAIN && socket != -ECONNABORTED) {
    next_accept_ = real_now() + kPauseAfterError;
  }
}

void ControlServer::drop_excess_clients() noexcept {
  if (clients_.size() > limits_.clients) clients_.pop_front();
  std::size_t held = 0;
  for (const ControlConnection& client : clients_) held += client.reply_bytes();
  for (auto client = clients_.begin(); held > limits_.reply_bytes && client->reply_bytes() < held;) {
    held -= client->reply_bytes();
    client = client->reply_bytes() > 0 ? clients_.erase(client) : std::next(client);
  }
}

}  // namespace bobbin::detail
