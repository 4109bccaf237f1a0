#include "hooks/io/transfer.hpp"

#include <termios.h>

#include "hooks/in_place.hpp"
#include "hooks/io/buffers.hpp"
#include "hooks/io/socket_transfer.hpp"

namespace bobbin::detail {
namespace {

long move_bytes(bool reads, int number, const Buffers& buffers) {
  const std::span<const iovec> next = buffers.next();
  return (reads ? libc::readv : libc::writev)(number, next.data(), static_cast<int>(next.size()));
}

long on_socket(DescriptorCall& call, std::span<const iovec> buffers) noexcept {
  if (buffers.size() == 1) return (call.reads() ? receive_bytes : send_bytes)(call, buffers.front(), 0);
  msghdr message = message_of(buffers);
  return call.reads() ? receive_message(call, message, 0) : send_message(call, message, 0);
}

// The rest of a call on a file. It ends where the kernel stops short: at the end of the file, or of the disk.
long on_file(const DescriptorCall& call, Buffers& buffers) noexcept {
  for (;;) {
    const bool is_last = !buffers.is_within_buffer();
    const long result = call.call_blocking([&](int number) {
      return call_in_place(call.caller(), Blocking::kPossibly, move_bytes, call.reads(), number, buffers);
    });
    buffers.advance(std::max(result, 0L));
    if (is_last || result <= 0 || buffers.is_within_buffer() || buffers.empty()) return buffers.result(result);
  }
}

// An emulator or a sandbox may have no preadv2() at all.
bool cannot_attempt(long result) noexcept { return result == -EOPNOTSUPP || result == -ENOSYS; }

// For what refuses RWF_NOWAIT: named pipes, terminals, inotify, and on older kernels every pipe.
long after_polling(DescriptorCall& call, const Buffers& buffers, FileKind kind) noexcept {
  // With no preadv2(), nothing has yet refused the wrong end of a pipe, which would never be ready.
  if (call.reads() ? call.has_flag(O_WRONLY) : !call.has_flag(O_WRONLY | O_RDWR)) return -EBADF;
  termios mode{};
  if (kind == FileKind::kDevice && !call.has_flag(O_NONBLOCK) &&
      call.attempt([&](int number) { return tcgetattr(number, &mode); }) == 0) {
    const auto announced = [&](int number) {
      return call_in_place(call.caller(), Blocking::kPossibly, move_bytes, call.reads(), number, buffers);
    };
    // poll() says neither how much room a terminal has, nor when a read with VMIN at zero ends by itself.
    if (!call.reads()) return call.call_when_ready(announced);
    if ((mode.c_lflag & ICANON) == 0 && mode.c_cc[VMIN] == 0) return call.call_blocking(announced);
  }
  // All that poll() promises of a pipe is room for PIPE_BUF bytes.
  const bool is_piecemeal = !call.reads() && kind == FileKind::kPipe && !call.has_flag(O_NONBLOCK);
  iovec part{};
  const Buffers piece(is_piecemeal ? buffers.at_most(PIPE_BUF, part) : buffers.next());
  return call.call_when_ready([&](int number) { return move_bytes(call.reads(), number, piece); });
}

long on_stream(DescriptorCall& call, Buffers& buffers, FileKind kind) noexcept {
  for (;;) {
    if (buffers.done() > 0) call.note_progress();
    long result = attempt_at_once(call, buffers.next());
    if (result == -EAGAIN) {
      result = call.wait();
      if (result == 0) continue;
    } else if (cannot_attempt(result)) {
      result = after_polling(call, buffers, kind);
    }
    if (result <= 0 || call.reads()) return buffers.result(result);
    buffers.advance(result);
    if (buffers.empty()) return buffers.done();
  }
}

}  // namespace

long finish_transfer(DescriptorCall& call, std::span<const iovec> all, FileKind guess, long first) noexcept {
  if (guess == FileKind::kSocket) {
    if (const long result = on_socket(call, all); result != -ENOTSOCK) return result;
  }
  Buffers buffers(all);
  buffers.advance(std::max(first, 0L));
  if (buffers.empty()) return buffers.done();
  // An error that the kernel gives once only must not be lost to a second attempt.
  if (first < 0 && first != -EAGAIN && !cannot_attempt(first) && is_stream(guess)) return first;

  const FileKind kind = call.find_kind();
  if (kind == FileKind::kUnknown) return buffers.result(-EBADF);
  if (kind == FileKind::kFile) return on_file(call, buffers);
  if (buffers.done() > 0 && call.reads()) return buffers.done();
  return kind == FileKind::kSocket && buffers.done() == 0 ? on_socket(call, all) : on_stream(call, buffers, kind);
}

}  // namespace bobbin::detail
