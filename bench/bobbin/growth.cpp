// Many of one thing at once. A request with a size makes that many and leaves them pending, and a request without one
// finishes them. Each answers how many it dealt with.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include <bobbin/bobbin.hpp>

#include "workloads.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

class PendingThreads {
 public:
  explicit PendingThreads(int count) : begun_(count) {
    threads_.reserve(count);
    for (int i = 0; i < count; ++i) {
      threads_.push_back(bobbin::start_virtual_thread([this] {
        begun_.count_down();
        gate_.wait();
        ++ended_;
      }));
    }
    begun_.wait();
  }

  Checksum finish() {
    gate_.count_down();
    for (bobbin::VirtualThread& thread : threads_) thread.join();
    return ended_;
  }

 private:
  bobbin::Latch begun_;
  bobbin::Latch gate_{1};
  std::atomic<Checksum> ended_ = 0;
  std::vector<bobbin::VirtualThread> threads_;
};

class PendingTimers {
 public:
  explicit PendingTimers(int count) {
    alarms_.reserve(count);
    // Scattered over an hour, and so not cancelled in the order in which they are due.
    for (int i = 0; i < count; ++i) alarms_.push_back(bobbin::delayed_future(1h + ((i * 7919ms) % 1h)));
  }

  Checksum finish() {
    return std::ranges::count_if(alarms_, [](bobbin::Future<void>& alarm) { return alarm.cancel(); });
  }

 private:
  std::vector<bobbin::Future<void>> alarms_;
};

class PendingTasks {
 public:
  explicit PendingTasks(int count) {
    static auto pool = bobbin::fixed_thread_pool(2);
    results_.reserve(count);
    for (int i = 0; i < count; ++i) {
      results_.push_back(pool.submit([this] {
        gate_.wait();
        return 1;
      }));
    }
  }

  Checksum finish() {
    gate_.count_down();
    Checksum total = 0;
    for (bobbin::Future<int>& result : results_) total += result.join();
    return total;
  }

 private:
  bobbin::Latch gate_{1};
  std::vector<bobbin::Future<int>> results_;
};

class PendingStages {
 public:
  explicit PendingStages(int count) {
    for (int i = 0; i < count; ++i) last_ = std::move(last_).then_apply([](int value) { return value + 1; });
  }

  Checksum finish() {
    first_.complete(0);
    return last_.join();
  }

 private:
  bobbin::Promise<int> first_;
  bobbin::Future<int> last_ = first_.get_future();
};

template <class Pending>
void make_and_finish() {
  std::optional<Pending> pending;
  answer_requests([&](int size) -> Answer {
    if (size > 0) {
      pending.emplace(size);
      return {size};
    }
    const Checksum finished = pending.value().finish();
    pending.reset();
    return {finished};
  });
}

}  // namespace

Workloads growth_workloads() {
  return {
      {.name = "pending_threads", .main = make_and_finish<PendingThreads>},
      {.name = "pending_timers", .main = make_and_finish<PendingTimers>},
      {.name = "pending_tasks", .main = make_and_finish<PendingTasks>},
      {.name = "pending_stages", .main = make_and_finish<PendingStages>},
  };
}

}  // namespace bench
