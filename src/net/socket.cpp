#include "net/socket.hpp"

#include <cerrno>
#include <string>

#include "net/happens_before.hpp"
#include "reactor/poll_for_input.hpp"

namespace bobbin::detail {

// The file is removed before the socket closes. Otherwise another process could find it stale and bind a new one, which
// this would then remove.
void Socket::close() const noexcept {
  before_sending();  // the end of the stream
  if (file != nullptr) file->remove();
  Descriptor(descriptor).close();  // a copy, since a thread that this wakes may destroy the socket
}

void DeleteSocket::operator()(Socket* socket) const noexcept { delete socket; }

void SocketBase::set_timeout(Duration limit) noexcept {
  if (socket_) socket_->timeout.store(limit, std::memory_order_relaxed);
}

int SocketBase::native_handle() const noexcept { return descriptor_of(socket()).number(); }

bool SocketBase::is_readable() const noexcept {
  return descriptor_of(socket()).use([](int number) { return poll_for_input(number); }) != 0;
}

void SocketBase::close() noexcept {
  if (socket_) socket_->close();
}

OwnedSocket own_socket(long opened, std::string_view action, const Endpoint& peer) {
  OwnedDescriptor owned(opened, action);  // before the allocation, which may throw
  return OwnedSocket(new Socket(std::move(owned), peer));
}

long set_flag(int number, int level, int option, bool enabled) noexcept {
  const int value = enabled ? 1 : 0;
  return system_call(SYS_setsockopt, number, level, option, &value, sizeof value);
}

SocketAddress local_address_of(const Descriptor& descriptor) {
  Endpoint local;
  const auto ask = [&](int number) { return system_call(SYS_getsockname, number, local.data(), local.size_to_fill()); };
  check_socket_result(descriptor.use(ask), "cannot get a socket's address");
  return local.to_address();
}

void check_socket_result(long result, std::string_view action) {
  if (result >= 0) return;
  if (result == -EBADF) throw_system_error(EBADF, std::string(action) + " (the socket is closed)");
  throw_system_error(error_of(result), action);
}

}  // namespace bobbin::detail
