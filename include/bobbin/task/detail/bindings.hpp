#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// One value of one ScopedValue. It lives as long as a Binding refers to it.
class BoundValue : public BlockAllocated, Immovable {
 public:
  virtual ~BoundValue() = default;

 private:
  friend class Binding;

  std::atomic<std::uint32_t> references_{0};
};

/// A link in the list of the values that a thread can see, innermost first and at most one for each key. Links never
/// change, so lists share their tails, and a task inherits a whole list by counting a reference to its head.
class Binding final : public BlockAllocated, Immovable {
 public:
  /// The calling thread's value for `key`, or null.
  [[nodiscard]] static const BoundValue* find(std::uint64_t key) noexcept;

 private:
  friend class CapturedBindings;
  friend class BindingScope;

  Binding(std::uint64_t key, BoundValue& value) noexcept;
  ~Binding();

  /// A list of `value`, and then of all in `outer` that it does not hide.
  [[nodiscard]] static Binding* bind(std::uint64_t key, std::unique_ptr<BoundValue> value, Binding* outer);

  Binding* retain() noexcept {
    references_.fetch_add(1, std::memory_order_relaxed);  // the caller's reference keeps it alive
    return this;
  }
  static void release(Binding* binding) noexcept;

  std::atomic<std::uint32_t> references_{1};
  std::uint64_t key_;
  BoundValue* value_;
  Binding* outer_ = nullptr;
};

/// The bindings that some thread had, kept for a task to run under.
class CapturedBindings {
 public:
  /// Those of the calling thread.
  CapturedBindings() noexcept;
  explicit CapturedBindings(Binding* innermost) noexcept
      : innermost_(innermost != nullptr ? innermost->retain() : nullptr) {}
  CapturedBindings(CapturedBindings&& other) noexcept : innermost_(std::exchange(other.innermost_, nullptr)) {}
  CapturedBindings& operator=(CapturedBindings&&) = delete;
  ~CapturedBindings() { reset(); }

  /// Only while this holds no bindings.
  void capture(Binding* innermost) noexcept {
    if (innermost != nullptr) innermost_ = innermost->retain();
  }

  /// May run the values' destructors.
  void reset() noexcept {
    if (innermost_ != nullptr) Binding::release(std::exchange(innermost_, nullptr));
  }

  [[nodiscard]] Binding* innermost() const noexcept { return innermost_; }

 private:
  Binding* innermost_;
};

/// While it lives, the calling thread has other bindings.
class [[nodiscard]] BindingScope : Immovable {
 public:
  /// Adds `value` to the thread's bindings, in place of any other for `key`.
  BindingScope(std::uint64_t key, std::unique_ptr<BoundValue> value);

  /// Puts `captured` in the place of the thread's bindings.
  explicit BindingScope(const CapturedBindings& captured) noexcept;
  ~BindingScope();

 private:
  Binding* inner_;
  Binding* outer_;
};

/// The identity of a ScopedValue. An address would not do: bindings can outlive the ScopedValue.
class BindingKey {
 public:
  /// Zero, which no binding has, until the first call of claim().
  [[nodiscard]] std::uint64_t peek() const noexcept { return key_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t claim() const noexcept;

 private:
  mutable std::atomic<std::uint64_t> key_{0};
};

[[noreturn]] void throw_unbound();

}  // namespace bobbin::detail
