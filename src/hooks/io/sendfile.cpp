// sendfile() has no equivalent of MSG_DONTWAIT, and making the socket non-blocking would fail the calls of its other
// users. So into a blocking socket, the bytes are copied.

#include <algorithm>
#include <memory>
#include <new>

#include "hooks/in_place.hpp"
#include "hooks/io/transfer.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kCopySize = std::size_t{64} * 1024;
constexpr std::size_t kLongestTransfer = 0x7ffff000;  // the kernel's

long copy_from_file(DescriptorCall& sink, int file, off_t start, std::size_t count) noexcept {
  const std::unique_ptr<std::byte[]> buffer(new (std::nothrow) std::byte[std::min(count, kCopySize)]);
  if (!buffer) return -ENOMEM;
  long sent = 0;
  for (std::size_t left = std::min(count, kLongestTransfer); left > 0;) {
    const long size = outcome_of([&] { return pread(file, buffer.get(), std::min(left, kCopySize), start + sent); });
    const iovec part{buffer.get(), static_cast<std::size_t>(size)};
    const long written = size > 0 ? transfer(sink, {&part, 1}) : size;
    if (written <= 0) return sent > 0 ? sent : written;
    sent += written;
    sink.note_progress();
    left = written == size ? left - part.iov_len : 0;
  }
  return sent;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

BOBBIN_UNWINDABLE_HOOK(ssize_t, sendfile, int to, int from, off_t* offset, size_t count) {
  return with_call(Caller(), to, Direction::kWrite, [&](DescriptorCall& sink) -> ssize_t {
    if (!sink.is_ours() || count == 0 || sink.has_flag(O_NONBLOCK)) return libc::sendfile(to, from, offset, count);
    const FileKind kind = sink.find_kind();
    const long own_position = outcome_of([&] { return lseek(from, 0, SEEK_CUR); });
    const auto announced = [&](int number) {
      return call_in_place(sink.caller(), Blocking::kPossibly, libc::sendfile, number, from, offset, count);
    };
    if (kind == FileKind::kPipe) return as_libc_result(sink.call_when_ready(announced));  // it sends what fits
    if (kind != FileKind::kSocket || own_position < 0) return announced(to);
    if (libc::sendfile(to, from, offset, 0) < 0) return -1;  // has the kernel check the arguments

    const off_t start = offset != nullptr ? *offset : own_position;
    const long sent = copy_from_file(sink, from, start, count);
    if (sent > 0 && offset != nullptr) *offset += sent;
    if (sent > 0 && offset == nullptr) lseek(from, start + sent, SEEK_SET);
    return as_libc_result(sent);
  });
}

[[gnu::alias("sendfile")]] decltype(sendfile) sendfile64;

}  // extern "C"
