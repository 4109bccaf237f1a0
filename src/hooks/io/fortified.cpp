// What code built with _FORTIFY_SOURCE calls instead. glibc's versions would bypass the hooks.

#include "hooks/libc.hpp"

extern "C" [[noreturn]] void __chk_fail();

namespace {

void check_room(std::size_t wanted, std::size_t room) {
  if (wanted > room) __chk_fail();
}

int without_mode(int flags) {
  if (bobbin::detail::takes_mode(flags)) __chk_fail();
  return flags;
}

}  // namespace

extern "C" {

ssize_t __read_chk(int number, void* buffer, size_t size, size_t room) {
  check_room(size, room);
  return read(number, buffer, size);
}

ssize_t __pread_chk(int number, void* buffer, size_t size, off_t offset, size_t room) {
  check_room(size, room);
  return pread(number, buffer, size, offset);
}

ssize_t __recv_chk(int socket, void* buffer, size_t size, size_t room, int flags) {
  check_room(size, room);
  return recv(socket, buffer, size, flags);
}

ssize_t __recvfrom_chk(int socket, void* buffer, size_t size, size_t room, int flags, sockaddr* sender,
                       socklen_t* sender_size) {
  check_room(size, room);
  return recvfrom(socket, buffer, size, flags, sender, sender_size);
}

int __poll_chk(pollfd* entries, nfds_t count, int milliseconds, size_t room) {
  check_room(count, room / sizeof(pollfd));
  return poll(entries, count, milliseconds);
}

int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* limit, const sigset_t* mask, size_t room) {
  check_room(count, room / sizeof(pollfd));
  return ppoll(entries, count, limit, mask);
}

int __open_2(const char* path, int flags) { return open(path, without_mode(flags)); }

int __openat_2(int folder, const char* path, int flags) { return openat(folder, path, without_mode(flags)); }

[[gnu::alias("__pread_chk")]] decltype(__pread_chk) __pread64_chk;
[[gnu::alias("__open_2")]] decltype(__open_2) __open64_2;
[[gnu::alias("__openat_2")]] decltype(__openat_2) __openat64_2;

}  // extern "C"
