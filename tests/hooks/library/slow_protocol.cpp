// Few kernels that run the tests have SCTP or a loopback for vsock, so a Unix socket plays their part.

#include <dlfcn.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>

#include "library.hpp"

namespace {

std::atomic<void (*)()> during_handshake{nullptr};

}  // namespace

void slow_down_next_connect(void (*meanwhile)()) { during_handshake = meanwhile; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int connect(int socket, const sockaddr* address, socklen_t size) {
  const int result = reinterpret_cast<decltype(&connect)>(dlsym(RTLD_NEXT, "connect"))(socket, address, size);
  void (*const meanwhile)() = result == 0 ? during_handshake.exchange(nullptr) : nullptr;
  if (meanwhile == nullptr) return result;
  meanwhile();
  errno = EINPROGRESS;
  return -1;
}
