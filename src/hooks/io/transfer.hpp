#pragma once

#include <span>

#include "base/platform.hpp"
#include "base/system_call.hpp"
#include "hooks/io/descriptor_call.hpp"
#include "hooks/io/socket_transfer.hpp"

// A call that need not wait costs one system call, chosen by what the number named last time. Only a call that falls
// short asks the kernel what the file is.

namespace bobbin::detail {

/// preadv2()'s offset for the file's own position.
inline constexpr off_t kOwnPosition = -1;

constexpr bool is_stream(FileKind kind) noexcept { return kind == FileKind::kPipe || kind == FileKind::kDevice; }

/// Moves what can be moved without waiting. It is inlined down to the system call, because the kernel's defences
/// against speculation make each frame around one cost a mispredicted return. A sanitizer has to see the call.
[[gnu::always_inline]] inline long attempt_at_once(const DescriptorCall& call,
                                                   std::span<const iovec> buffers) noexcept {
  const auto count = static_cast<int>(buffers.size());
  if constexpr (kSanitized) {
    auto& function = call.reads() ? libc::preadv2 : libc::pwritev2;
    return call.attempt([&](int number) { return function(number, buffers.data(), count, kOwnPosition, RWF_NOWAIT); });
  }
  return call.descriptor().use([&](int number) {
    return system_call(call.reads() ? SYS_preadv2 : SYS_pwritev2, number, buffers.data(), count, kOwnPosition, 0,
                       RWF_NOWAIT);
  });
}

/// The rest of transfer(), after a first attempt with the outcome `first`.
[[nodiscard]] long finish_transfer(DescriptorCall& call, std::span<const iovec> all, FileKind guess,
                                   long first) noexcept;

/// The blocking form of readv() or writev(), on any kind of file.
[[nodiscard, gnu::always_inline]] inline long transfer(DescriptorCall& call, std::span<const iovec> buffers) noexcept {
  const FileKind guess = call.likely_kind();
  if (!kSanitized && guess == FileKind::kSocket && call.reads() && buffers.size() == 1 && !may_have_low_water_mark()) {
    const long first = call.descriptor().use([buffer = buffers.front()](int number) {
      return system_call(SYS_recvfrom, number, buffer.iov_base, buffer.iov_len, MSG_DONTWAIT, nullptr, nullptr);
    });
    if (first != -ENOTSOCK) return first > 0 ? first : finish_receiving(call, buffers.front(), 0, first);
  }
  const bool is_worth_trying = is_stream(guess) || (guess == FileKind::kFile && call.reads());  // for the page cache
  const long first = is_worth_trying ? attempt_at_once(call, buffers) : -EAGAIN;
  return first >= 0 && call.reads() && is_stream(guess) ? first : finish_transfer(call, buffers, guess, first);
}

}  // namespace bobbin::detail
