#pragma once

#include <string_view>
#include <utility>

#include "base/failure.hpp"
#include "base/system_call.hpp"

namespace bobbin::detail {

/// A file descriptor that is closed with its owner.
class OwnedDescriptor {
 public:
  /// Takes the result of a system_call() that opens a descriptor. Throws std::system_error for `action` if it failed.
  OwnedDescriptor(long result, std::string_view action) : number_(static_cast<int>(result)) {
    if (result < 0) throw_system_error(error_of(result), action);
  }
  OwnedDescriptor(OwnedDescriptor&& other) noexcept : number_(other.release()) {}
  OwnedDescriptor& operator=(OwnedDescriptor&&) = delete;
  ~OwnedDescriptor() {
    if (number_ >= 0) system_call(SYS_close, number_);
  }

  [[nodiscard]] int get() const noexcept { return number_; }
  int release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_;
};

}  // namespace bobbin::detail
