#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/bobbin.hpp>

#include "support/gate.hpp"
#include "support/waiting.hpp"

// What the tests of executors and futures share.

namespace bobbin::test {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum FutureState;

struct Boom : std::runtime_error {
  explicit Boom(const std::string& what = "boom") : std::runtime_error(what) {}
};

inline std::exception_ptr boom(const std::string& what = "boom") { return std::make_exception_ptr(Boom(what)); }

inline std::string text_of(const std::exception_ptr& error) try {
  if (error) std::rethrow_exception(error);
  return "none";
} catch (const Cancelled&) {
  return "cancelled";
} catch (const std::exception& failure) {
  return failure.what();
}

/// The message of the E that `action` throws.
template <class E>
std::string thrown(const std::function<void()>& action) try {
  action();
  return "nothing was thrown";
} catch (const E& failure) {
  return failure.what();
}

/// Waits, and gives the message of the future's exception.
template <class T>
std::string error_of(Future<T>& future) try {
  future.join();
  return "none";
} catch (...) {
  return text_of(std::current_exception());
}

template <class T>
std::string error_of(Future<T>&& future) {
  return error_of(future);
}

/// What several threads have done, in order.
template <class T>
class Journal {
 public:
  void add(T entry) {
    const std::scoped_lock lock(mutex_);
    entries_.push_back(std::move(entry));
  }

  auto adder(T entry) {
    return [this, entry = std::move(entry)] { add(entry); };
  }

  std::vector<T> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(entries_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<T> entries_;
};

/// A fixture that fails if anything reaches the uncaught handler that the test has not taken from `uncaught_`.
template <class Base = testing::Test>
class FailsOnUncaught : public Base {
 protected:
  void SetUp() override {
    set_uncaught_handler([this](const std::exception_ptr& error) { uncaught_.add(text_of(error)); });
  }
  void TearDown() override {
    set_uncaught_handler(nullptr);
    EXPECT_THAT(uncaught_.take(), IsEmpty());
  }

  Journal<std::string> uncaught_;
};

/// Makes tasks that block their threads until they are released, and ignore a stop. It must outlive them.
class Hold {
 public:
  auto task() {
    return [this] {
      ++begun_;
      gate_.wait();
    };
  }

  /// Gives `executor` such tasks, and waits until they run.
  void occupy(ExecutorService& executor, int threads = 1) {
    const int before = begun_;
    for (int i = 0; i < threads; ++i) executor.execute(task());
    await(before + threads);
  }

  void await(int begun) const {
    EXPECT_TRUE(eventually([&] { return begun_ >= begun; }));
  }
  void release() { gate_.open(); }

 private:
  std::atomic<int> begun_ = 0;
  Gate gate_;
};

/// A task that waits until it is stopped. It must outlive the task.
struct Sleeper {
  auto task() {
    return [this]() -> int {
      begun.open();
      try {
        sleep_until_stopped();
      } catch (const Cancelled&) {
        unwound.open();
        throw;
      }
      return 0;
    };
  }

  /// Returns once it runs.
  Future<int> start_on(const Executor& executor) {
    Future<int> future = supply_async(task(), executor);
    begun.wait();
    return future;
  }

  Gate begun;
  Gate unwound;
};

/// An executor that runs its jobs when told to.
struct ManualExecutor {
  void run_all() {
    for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
  }

  std::deque<Job> jobs;
  Executor executor{[this](Job job) { jobs.push_back(std::move(job)); }};
};

inline Executor refusing_executor() {
  return Executor([](Job job) {
    job = {};
    throw Rejected("no room");
  });
}

}  // namespace bobbin::test
