#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/block_cache.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/errors.hpp>
#include <bobbin/task/detail/stop_state.hpp>
#include <bobbin/task/uncaught.hpp>

namespace bobbin::detail {

/// Something to be done later. Whoever holds it calls exactly one of run() and drop(), under no internal lock, and
/// does not touch it afterwards.
class Work : public ListNode<Work>, public BlockAllocated {
 public:
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  virtual void run() noexcept = 0;

  /// It will never run. `failure` is the cause, or null if there is no failure to report.
  virtual void drop(const std::exception_ptr& failure) noexcept = 0;

 protected:
  Work() noexcept = default;
  virtual ~Work() = default;
};

struct DropWork {
  void operator()(Work* work) const noexcept { work->drop(nullptr); }
};

/// Work that is dropped unless it is released to someone who runs it.
using OwnedWork = std::unique_ptr<Work, DropWork>;

/// For a `catch (...)` around code whose result nobody waits for. Reports the failure, unless that follows from a stop
/// or is the thread's own pthread_exit().
void report_caught() noexcept;

/// A callable whose result nobody waits for: its failure goes to the uncaught handler.
template <class F>
class FunctionWork final : public Work {
 public:
  template <class From>
  FunctionWork(std::in_place_t /*unused*/, From&& function) : function_(std::forward<From>(function)) {}

  void run() noexcept override {
    try {
      static_cast<void>(std::invoke(std::move(function_)));
    } catch (const Cancelled&) {
    } catch (...) {
      report_caught();
    }
    delete this;
  }

  void drop(const std::exception_ptr& failure) noexcept override {
    if (failure) report_uncaught(failure);
    delete this;
  }

 private:
  F function_;
};

template <class F>
OwnedWork make_work(F&& function) {
  static_assert(std::is_invocable_v<std::decay_t<F>>, "expected a callable that takes no arguments");
  return OwnedWork(new FunctionWork<std::decay_t<F>>(std::in_place, std::forward<F>(function)));
}

}  // namespace bobbin::detail
