#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// One value of one ScopedValue. Bindings never change. Each points to the one that was innermost when it was made, so
/// a task inherits them all by counting a reference to one.
class Binding : public BlockAllocated, Immovable {
 public:
  virtual ~Binding() = default;

  /// The calling thread's innermost binding for `key`, or null.
  [[nodiscard]] static const Binding* find(std::uint64_t key) noexcept;

 private:
  friend class CapturedBindings;
  friend class BindingScope;

  Binding* retain() noexcept {
    references_.fetch_add(1, std::memory_order_relaxed);  // the caller's reference keeps it alive
    return this;
  }
  static void release(Binding* binding) noexcept;

  std::atomic<std::uint32_t> references_{1};
  std::uint64_t key_ = 0;
  Binding* outer_ = nullptr;
};

/// The bindings that some thread had, kept for a task to run under.
class CapturedBindings : Immovable {
 public:
  /// Those of the calling thread.
  CapturedBindings() noexcept;
  explicit CapturedBindings(Binding* innermost) noexcept
      : innermost_(innermost != nullptr ? innermost->retain() : nullptr) {}
  ~CapturedBindings() { reset(); }

  /// For one that holds none.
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
  /// Adds `fresh` to the thread's bindings, and owns it.
  BindingScope(std::uint64_t key, Binding* fresh) noexcept;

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
