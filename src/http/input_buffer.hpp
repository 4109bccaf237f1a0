#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace bobbin::detail {

/// The bytes that a connection has received and not yet parsed. It grows only as they arrive.
class InputBuffer {
 public:
  [[nodiscard]] std::string_view bytes() const noexcept { return {storage_.data() + begin_, end_ - begin_}; }
  [[nodiscard]] bool empty() const noexcept { return begin_ == end_; }

  void consume(std::size_t size) noexcept { begin_ += size; }

  /// Where to read to; never empty. It invalidates every view of bytes().
  [[nodiscard]] std::span<char> room() {
    const bool was_filled = end_ == storage_.size();
    const std::size_t size = end_ - begin_;
    if (begin_ > 0) std::copy_n(storage_.data() + begin_, size, storage_.data());
    begin_ = 0;
    end_ = size;
    if (size == storage_.size() || (was_filled && storage_.size() < kLargestRead)) {
      storage_.resize(std::max(2 * storage_.size(), kFirstSize));
    }
    return std::span(storage_).subspan(end_);
  }

  void commit(std::size_t size) noexcept { end_ += size; }

  /// For a connection that is about to wait for a request: frees the memory that a large request took.
  void shrink() noexcept {
    if (empty() && storage_.size() > 2 * kFirstSize) *this = {};
  }

 private:
  static constexpr std::size_t kFirstSize = 1024;
  static constexpr std::size_t kLargestRead = 65'536;

  std::vector<char> storage_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace bobbin::detail
