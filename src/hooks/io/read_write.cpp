// The read and write families. On 64-bit Linux the names that end in 64 are the same functions.

#include <algorithm>
#include <climits>

#include "hooks/in_place.hpp"
#include "hooks/io/connection_reset.hpp"
#include "hooks/io/transfer.hpp"

namespace bobbin::detail {
namespace {

// Empty for what the kernel refuses or does at once, which is left to libc.
std::span<const iovec> checked(const iovec* buffers, int count) noexcept {
  if (buffers == nullptr || count < 0 || count > IOV_MAX) return {};
  const std::span all(buffers, static_cast<std::size_t>(count));
  return std::ranges::any_of(all, [](const iovec& buffer) { return buffer.iov_len > 0; }) ? all : all.first(0);
}

// `by_libc` makes the call as it was asked for.
template <class ByLibc>
[[gnu::always_inline]] inline ssize_t read_or_write(Caller caller, int number, Direction direction,
                                                    const iovec* buffers, int count, const ByLibc& by_libc) {
  return with_call(caller, number, direction, [&](DescriptorCall& call) __attribute__((always_inline)) {
    // A write to a file gets no non-blocking attempt, since finishing it in a second call would split an append. If the
    // cached kind is out of date, the call is still correct, and at worst needs a spare.
    if (call.is_ours() && !call.reads() && call.likely_kind() == FileKind::kFile) {
      const BlockingCall announced(Blocking::kPossibly);
      return by_libc();
    }
    const std::span<const iovec> all = call.is_ours() ? checked(buffers, count) : std::span<const iovec>();
    return all.empty() ? by_libc() : as_libc_result(transfer(call, all));
  });
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

ssize_t read(int number, void* buffer, size_t size) {
  const iovec whole{buffer, size};
  return read_or_write(Caller(), number, Direction::kRead, &whole, 1, [&] { return libc::read(number, buffer, size); });
}

ssize_t write(int number, const void* buffer, size_t size) {
  const iovec whole{const_cast<void*>(buffer), size};
  return read_or_write(Caller(), number, Direction::kWrite, &whole, 1,
                       [&] { return libc::write(number, buffer, size); });
}

ssize_t readv(int number, const iovec* buffers, int count) {
  return read_or_write(Caller(), number, Direction::kRead, buffers, count,
                       [&] { return libc::readv(number, buffers, count); });
}

ssize_t writev(int number, const iovec* buffers, int count) {
  return read_or_write(Caller(), number, Direction::kWrite, buffers, count,
                       [&] { return libc::writev(number, buffers, count); });
}

ssize_t pread(int number, void* buffer, size_t size, off_t offset) {
  return call_in_place(Caller(), Blocking::kPossibly, libc::pread, number, buffer, size, offset);
}

ssize_t pwrite(int number, const void* buffer, size_t size, off_t offset) {
  return call_in_place(Caller(), Blocking::kPossibly, libc::pwrite, number, buffer, size, offset);
}

ssize_t preadv(int number, const iovec* buffers, int count, off_t offset) {
  return call_in_place(Caller(), Blocking::kPossibly, libc::preadv, number, buffers, count, offset);
}

ssize_t pwritev(int number, const iovec* buffers, int count, off_t offset) {
  return call_in_place(Caller(), Blocking::kPossibly, libc::pwritev, number, buffers, count, offset);
}

// Flags other than RWF_NOWAIT are meant for files, so a call that has any is made in place.

ssize_t preadv2(int number, const iovec* buffers, int count, off_t offset, int flags) {
  const Caller caller;
  return unless_reset(caller, number, [&] {
    if (!caller.is_task() || (flags & RWF_NOWAIT) != 0) return libc::preadv2(number, buffers, count, offset, flags);
    if (flags != 0)
      return call_in_place(caller, Blocking::kPossibly, libc::preadv2, number, buffers, count, offset, flags);
    return offset == kOwnPosition ? readv(number, buffers, count) : preadv(number, buffers, count, offset);
  });
}

ssize_t pwritev2(int number, const iovec* buffers, int count, off_t offset, int flags) {
  const Caller caller;
  return unless_reset(caller, number, [&] {
    if (!caller.is_task() || (flags & RWF_NOWAIT) != 0) return libc::pwritev2(number, buffers, count, offset, flags);
    if (flags != 0)
      return call_in_place(caller, Blocking::kPossibly, libc::pwritev2, number, buffers, count, offset, flags);
    return offset == kOwnPosition ? writev(number, buffers, count) : pwritev(number, buffers, count, offset);
  });
}

[[gnu::alias("pread")]] decltype(pread) pread64;
[[gnu::alias("pwrite")]] decltype(pwrite) pwrite64;
[[gnu::alias("preadv")]] decltype(preadv) preadv64;
[[gnu::alias("pwritev")]] decltype(pwritev) pwritev64;
[[gnu::alias("preadv2")]] decltype(preadv2) preadv64v2;
[[gnu::alias("pwritev2")]] decltype(pwritev2) pwritev64v2;

}  // extern "C"
