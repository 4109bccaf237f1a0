#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <bobbin/base/limits.hpp>

// What a process sends to `bobbin top` and `bobbin doctor`, as JSON. Each struct's fields() names its keys once, for
// both the writer and the reader. Times are in seconds, and moments are on the process's monotonic clock.

namespace bobbin::detail {

struct ExecutorReading {
  std::uint64_t id = 0;
  std::string name{};
  std::string kind{};    // as name_of(ExecutorKind)
  std::string policy{};  // as name_of(PolicyKind)
  bool grows_first = false;
  bool sheds = false;  // it has a max_queue_delay
  std::uint64_t core_size = 0;
  std::uint64_t max_size = kUnbounded;
  std::uint64_t capacity = kUnbounded;

  std::uint64_t threads = 0;
  std::uint64_t active = 0;
  std::uint64_t blocked = 0;  // of the common pool: tasks asleep outside managed_block()
  std::uint64_t queued = 0;

  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t rejected = 0;
  std::uint64_t waits = 0;  // the tasks in `wait_time`
  double wait_time = 0;
  std::uint64_t runs = 0;
  double run_time = 0;

  static void fields(auto& self, auto visit) {
    visit("id", self.id);
    visit("name", self.name);
    visit("kind", self.kind);
    visit("policy", self.policy);
    visit("growsFirst", self.grows_first);
    visit("sheds", self.sheds);
    visit("coreSize", self.core_size);
    visit("maxSize", self.max_size);
    visit("capacity", self.capacity);
    visit("threads", self.threads);
    visit("active", self.active);
    visit("blocked", self.blocked);
    visit("queued", self.queued);
    visit("submitted", self.submitted);
    visit("completed", self.completed);
    visit("failed", self.failed);
    visit("rejected", self.rejected);
    visit("waits", self.waits);
    visit("waitTime", self.wait_time);
    visit("runs", self.runs);
    visit("runTime", self.run_time);
  }
};

struct SchedulerReading {
  std::string name{};
  std::uint64_t carriers = 0;  // without spares
  std::uint64_t spares = 0;
  std::uint64_t max_spares = kUnbounded;
  std::uint64_t queued = 0;  // threads that are ready or have not begun
  std::uint64_t blocking_calls = 0;
  std::uint64_t waiting_calls = 0;
  std::vector<std::uint64_t> delays{};  // the buckets of its Histogram, without the empty ones at the end

  static void fields(auto& self, auto visit) {
    visit("name", self.name);
    visit("carriers", self.carriers);
    visit("spares", self.spares);
    visit("maxSpares", self.max_spares);
    visit("queued", self.queued);
    visit("blockingCalls", self.blocking_calls);
    visit("waitingCalls", self.waiting_calls);
    visit("delays", self.delays);
  }
};

struct CarrierReading {
  std::uint64_t scheduler = 0;  // an index, since schedulers may share a name
  std::string name{};
  std::string state{};  // idle, running, in call or stuck
  std::uint64_t queued = 0;
  double cpu_time = 0;

  static void fields(auto& self, auto visit) {
    visit("scheduler", self.scheduler);
    visit("name", self.name);
    visit("state", self.state);
    visit("queued", self.queued);
    visit("cpuTime", self.cpu_time);
  }
};

struct MetricReading {
  std::string name{};
  double value = 0;

  static void fields(auto& self, auto visit) {
    visit("name", self.name);
    visit("value", self.value);
  }
};

/// See ComponentReport. Histograms are left out.
struct ComponentReading {
  std::string kind{};
  std::string name{};
  std::vector<MetricReading> metrics{};

  static void fields(auto& self, auto visit) {
    visit("kind", self.kind);
    visit("name", self.name);
    visit("metrics", self.metrics);
  }
};

/// A ThreadLocal that virtual threads have built.
struct LocalReading {
  std::uint64_t id = 0;
  std::string place{};
  std::uint64_t builds = 0;
  double first_build = 0;
  double fastest = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto visit) {
    visit("id", self.id);
    visit("place", self.place);
    visit("builds", self.builds);
    visit("firstBuild", self.first_build);
    visit("fastest", self.fastest);
    visit("bytes", self.bytes);
  }
};

/// The process at one moment.
struct Reading {
  double time = 0;
  double cpu_time = 0;
  std::uint64_t cpus = 0;
  std::uint64_t virtual_threads = 0;
  std::uint64_t threads_started = 0;
  std::vector<ExecutorReading> executors{};
  std::vector<SchedulerReading> schedulers{};
  std::vector<CarrierReading> carriers{};
  std::vector<LocalReading> locals{};
  std::vector<ComponentReading> components{};

  static void fields(auto& self, auto visit) {
    visit("time", self.time);
    visit("cpuTime", self.cpu_time);
    visit("cpus", self.cpus);
    visit("virtualThreads", self.virtual_threads);
    visit("threadsStarted", self.threads_started);
    visit("executors", self.executors);
    visit("schedulers", self.schedulers);
    visit("carriers", self.carriers);
    visit("locals", self.locals);
    visit("components", self.components);
  }
};

/// A recorded event.
struct EventReading {
  double time = 0;
  double duration = 0;
  bool lasts = false;
  std::uint64_t thread_id = 0;
  std::string thread_name{};
  std::string source{};
  std::string reason{};
  std::string pinned_by{};
  std::vector<std::string> stack{};

  static void fields(auto& self, auto visit) {
    visit("time", self.time);
    visit("duration", self.duration);
    visit("lasts", self.lasts);
    visit("threadId", self.thread_id);
    visit("threadName", self.thread_name);
    visit("source", self.source);
    visit("reason", self.reason);
    visit("pinnedBy", self.pinned_by);
    visit("stack", self.stack);
  }
};

/// See QueueConsumers.
struct QueueReading {
  std::uint64_t address = 0;
  std::uint64_t threads = 0;
  std::uint64_t items = 0;
  std::uint64_t first_thread = 0;

  static void fields(auto& self, auto visit) {
    visit("address", self.address);
    visit("threads", self.threads);
    visit("items", self.items);
    visit("firstThread", self.first_thread);
  }
};

/// The tasks with one stack that go on after a stop request. The details are those of the task that was asked first.
struct IgnoredStop {
  std::uint64_t tasks = 0;
  double duration = 0;  // since the request
  std::uint64_t thread_id = 0;
  std::string thread_name{};
  std::string activity{};
  std::string fix{};
  std::vector<std::string> stack{};

  static void fields(auto& self, auto visit) {
    visit("tasks", self.tasks);
    visit("duration", self.duration);
    visit("threadId", self.thread_id);
    visit("threadName", self.thread_name);
    visit("activity", self.activity);
    visit("cure", self.fix);
    visit("stack", self.stack);
  }
};

/// See DestructorCost.
struct DestructorReading {
  std::string library{};
  bool is_key = false;
  std::uint64_t values = 0;
  double fastest = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto visit) {
    visit("library", self.library);
    visit("isKey", self.is_key);
    visit("values", self.values);
    visit("fastest", self.fastest);
    visit("bytes", self.bytes);
  }
};

/// What is known at the end of an observation. Its events may be older than the observation.
struct Observations {
  std::vector<EventReading> pins{};
  std::vector<EventReading> common_pool_waits{};
  std::vector<QueueReading> queues{};
  std::vector<IgnoredStop> ignored_stops{};
  std::vector<DestructorReading> destructors{};

  static void fields(auto& self, auto visit) {
    visit("pins", self.pins);
    visit("commonPoolWaits", self.common_pool_waits);
    visit("queues", self.queues);
    visit("ignoredStops", self.ignored_stops);
    visit("destructors", self.destructors);
  }
};

}  // namespace bobbin::detail
