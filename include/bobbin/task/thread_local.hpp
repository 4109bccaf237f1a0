#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <utility>

#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/task/detail/local_cost.hpp>

namespace bobbin {
namespace detail {

/// One thread's value of one ThreadLocal.
class LocalValue : public ListNode<LocalValue>, Immovable {
 public:
  virtual ~LocalValue() = default;

  std::uint64_t key = 0;
};

/// The identity of a ThreadLocal.
class LocalKey : public ListNode<LocalKey>, Immovable {
 public:
  explicit LocalKey(std::source_location place) noexcept;
  ~LocalKey();

  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] std::source_location place() const noexcept { return place_; }
  [[nodiscard]] LocalCost& cost() noexcept { return cost_; }

  /// The calling thread's value, or null.
  [[nodiscard]] LocalValue* find() const noexcept;

  /// Makes `value` the calling thread's.
  LocalValue& adopt(std::unique_ptr<LocalValue> value) const;

 private:
  std::uint64_t id_;
  std::source_location place_;
  LocalCost cost_;
};

}  // namespace detail

/// One T for each thread, virtual or platform, built on that thread's first get(). Unlike a `thread_local`, it can be
/// a member of an object.
///
/// A thread destroys its values as it ends, newest first and shielded from stop requests. The destructors may wait, and
/// finish before join() returns. The main thread's values are not destroyed at exit. When the ThreadLocal goes first,
/// it takes the calling thread's value with it; other threads drop theirs when they end, or earlier.
///
/// A destructor may use any ThreadLocal. One whose value is already gone builds another, which is destroyed in its
/// turn, so two destructors must not use each other's.
///
/// It is a poor cache for virtual threads, each of which builds it anew. `bobbin doctor` reports that, with `place`.
template <class T>
class ThreadLocal {
 public:
  /// Each value starts as `T()`.
  ThreadLocal(std::source_location place = std::source_location::current())
      : initial_([] { return T(); }), owned_key_(std::make_unique<detail::LocalKey>(place)) {}

  /// Each value starts as what `initial` returns on the thread that needs it. T need not be movable.
  explicit ThreadLocal(std::function<T()> initial, std::source_location place = std::source_location::current())
      : initial_(std::move(initial)), owned_key_(std::make_unique<detail::LocalKey>(place)) {
    if (!initial_) throw std::invalid_argument("ThreadLocal: the initial function is empty");
  }

  /// The calling thread's value. If building it throws, the next call tries again.
  T& get() {
    detail::LocalValue* found = key_.find();
    if (found == nullptr) found = &build();
    return static_cast<Value*>(found)->value;
  }

 private:
  struct Value final : detail::LocalValue {
    explicit Value(const std::function<T()>& initial) : value(initial()) {}
    T value;
  };

  detail::LocalValue& build() {
    const detail::LocalCost::Build measured = key_.cost().begin_build();
    auto built = std::make_unique<Value>(initial_);
    if (measured.start) key_.cost().end_build(measured, detail::visible_bytes_of(built->value));
    return key_.adopt(std::move(built));
  }

  std::function<T()> initial_;
  // Any thread walks the list of keys, so none may lie on a stack, which a compact thread puts away.
  const std::unique_ptr<detail::LocalKey> owned_key_;
  detail::LocalKey& key_ = *owned_key_;  // still good while the key's destructor runs a value's
};

}  // namespace bobbin
