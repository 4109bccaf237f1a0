#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/immovable.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>

namespace bobbin {
namespace detail {

/// One thread's value of one ThreadLocal.
class LocalValue : public ListNode<LocalValue>, Immovable {
 public:
  virtual ~LocalValue() = default;

  /// The size of the value, with its elements if it is a container.
  [[nodiscard]] virtual std::size_t size() const noexcept = 0;

  std::uint64_t key = 0;
};

/// All of a ThreadLocal that does not depend on its type.
class LocalKey : Immovable {
 public:
  explicit LocalKey(std::source_location place);
  ~LocalKey();

  /// The calling thread's value, or null.
  [[nodiscard]] LocalValue* find() const noexcept;

  /// Gives the calling thread the value that `make` returns.
  LocalValue& build(FunctionRef<std::unique_ptr<LocalValue>()> make) const;

 private:
  std::unique_ptr<struct LocalKeyRecord> record_;
  std::uint64_t id_ = 0;
};

}  // namespace detail

/// One T for each thread, virtual or platform, built on that thread's first get(). Unlike a `thread_local`, it can be
/// a member of an object.
///
/// A thread destroys its values as it ends, newest first and shielded from stop requests. The destructors may wait, and
/// finish before join() returns. The main thread's values are not destroyed at exit. Destroying the ThreadLocal
/// destroys the calling thread's value; other threads destroy theirs when they end, or earlier.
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
      : initial_([] { return T(); }), key_(place) {}

  /// Each value starts as what `initial` returns on the thread that needs it. T need not be movable.
  explicit ThreadLocal(std::function<T()> initial, std::source_location place = std::source_location::current())
      : initial_(std::move(initial)), key_(place) {
    if (!initial_) throw std::invalid_argument("ThreadLocal: the initial function is empty");
  }

  /// The calling thread's value. If building it throws, the next call tries again.
  T& get() {
    detail::LocalValue* found = key_.find();
    if (found == nullptr) found = &key_.build([this] { return std::make_unique<Value>(initial_); });
    return static_cast<Value*>(found)->value;
  }

 private:
  struct Value final : detail::LocalValue {
    explicit Value(const std::function<T()>& initial) : value(initial()) {}

    [[nodiscard]] std::size_t size() const noexcept override {
      // NOLINTBEGIN(bugprone-sizeof-expression): T or its elements may be pointers
      if constexpr (requires {
                      typename T::allocator_type;
                      sizeof(typename T::value_type);
                      std::size_t{value.size()};
                    }) {
        return sizeof(T) + (value.size() * sizeof(typename T::value_type));
      } else {
        return sizeof(T);
      }
      // NOLINTEND(bugprone-sizeof-expression)
    }

    T value;
  };

  std::function<T()> initial_;
  detail::LocalKey key_;
};

}  // namespace bobbin
