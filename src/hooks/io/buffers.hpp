#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cstddef>
#include <span>

namespace bobbin::detail {

/// What is left of a call's buffers, which stay as the caller gave them.
class Buffers {
 public:
  explicit Buffers(std::span<const iovec> all) noexcept : rest_(all) { advance(0); }

  [[nodiscard]] bool empty() const noexcept { return begun_.iov_len == 0 && rest_.empty(); }
  [[nodiscard]] long done() const noexcept { return done_; }

  /// For the next attempt: all that is left, or only the rest of a buffer that has been begun.
  [[nodiscard]] std::span<const iovec> next() const noexcept {
    return begun_.iov_len > 0 ? std::span(&begun_, 1) : rest_;
  }

  /// The start of next(), of no more than `limit` bytes. The result may point to `part`.
  [[nodiscard]] std::span<const iovec> at_most(std::size_t limit, iovec& part) const noexcept {
    const std::span<const iovec> all = next();
    std::size_t count = 0;
    for (std::size_t size = 0; count < all.size() && all[count].iov_len <= limit - size; ++count) {
      size += all[count].iov_len;
    }
    part = {all.front().iov_base, limit};
    return count > 0 ? all.first(count) : std::span<const iovec>(&part, 1);
  }

  [[nodiscard]] bool is_within_buffer() const noexcept { return begun_.iov_len > 0; }

  void advance(long bytes) noexcept {
    done_ += bytes;
    auto left = static_cast<std::size_t>(bytes);
    take_from_begun(left);
    while (begun_.iov_len == 0 && !rest_.empty() && (left > 0 || rest_.front().iov_len == 0)) {
      begun_ = rest_.front();
      rest_ = rest_.subspan(1);
      take_from_begun(left);
    }
  }

  /// What the call returns when an attempt ends it with `outcome`: as in the kernel, progress hides a failure.
  [[nodiscard]] long result(long outcome) const noexcept { return done_ > 0 ? done_ : outcome; }

 private:
  void take_from_begun(std::size_t& left) noexcept {
    const std::size_t taken = std::min(left, begun_.iov_len);
    begun_ = {static_cast<std::byte*>(begun_.iov_base) + taken, begun_.iov_len - taken};
    left -= taken;
  }

  std::span<const iovec> rest_;
  iovec begun_{};
  long done_ = 0;
};

}  // namespace bobbin::detail
