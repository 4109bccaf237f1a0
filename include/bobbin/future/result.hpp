#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace bobbin {
namespace detail {

/// Holds a T as an object, even if T is void or a reference.
template <class T>
struct Box {
  template <class Make>
  Box(std::in_place_t /*unused*/, Make&& make) : value(std::forward<Make>(make)()) {}
  T value;
};

template <>
struct Box<void> {
  template <class Make>
  Box(std::in_place_t /*unused*/, Make&& make) {
    static_cast<void>(std::forward<Make>(make)());
  }
};

struct ResultAccess;

}  // namespace detail

/// How a task ended: with a T, which may be void, or with an exception. Cancellation is the exception Cancelled.
template <class T>
class Result {
 public:
  [[nodiscard]] bool has_value() const noexcept { return box_.has_value(); }
  explicit operator bool() const noexcept { return has_value(); }

  /// The value. Rethrows the exception if there is none.
  std::add_lvalue_reference_t<const T> value() const& {
    if (!has_value()) std::rethrow_exception(error_);
    if constexpr (!std::is_void_v<T>) return box_->value;
  }

  T value() && {
    if (!has_value()) std::rethrow_exception(error_);
    if constexpr (!std::is_void_v<T>) return static_cast<T&&>(box_->value);
  }

  /// Null if there is a value.
  [[nodiscard]] std::exception_ptr error() const noexcept { return error_; }

 private:
  friend struct detail::ResultAccess;

  Result() noexcept = default;

  std::optional<detail::Box<T>> box_;
  std::exception_ptr error_;
};

namespace detail {

struct ResultAccess {
  template <class T>
  static Result<T> empty() noexcept {
    return {};
  }

  template <class T>
  static Result<T> failure(std::exception_ptr error) noexcept {
    Result<T> result;
    result.error_ = std::move(error);
    return result;
  }

  template <class T>
  static std::optional<Box<T>>& box(Result<T>& result) noexcept {
    return result.box_;
  }
};

}  // namespace detail
}  // namespace bobbin
