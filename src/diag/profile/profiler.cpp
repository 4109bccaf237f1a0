#include "diag/profile/profiler.hpp"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <utility>

#include "diag/dump/lock_holders.hpp"
#include "diag/profile/holder_search.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kGapPerCost = 100;
constexpr std::chrono::microseconds kMeanTimeBetweenRounds = 20ms;
constexpr std::chrono::milliseconds kTimeBetweenCollections = 25ms;
constexpr std::chrono::milliseconds kTimeBetweenSearches = 50ms;
constexpr std::chrono::milliseconds kTimeBetweenSearchesInChurn = 2ms;
constexpr std::size_t kMostRememberedSamples = 4096;

// The strata of the sample are these classes, each divided by the reason for the wait.
enum ThreadClass : std::uint8_t { kPlatform, kRunnable, kLatelyParked, kLongParked, kThreadClasses };

}  // namespace

// The first rounds also read the program's files and cost far more, so the cheapest of the last three sets the gap.
void Profiler::Throttle::run(std::chrono::nanoseconds shortest_gap, FunctionRef<void()> task) {
  const std::chrono::nanoseconds before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  task();
  costs_ = {read_clock(CLOCK_THREAD_CPUTIME_ID) - before, costs_[0], costs_[1]};
  due_ = real_now() + std::max(shortest_gap, kGapPerCost * std::ranges::min(costs_));
}

Profiler::Profiler(ProfileKind kind)
    : kind_(kind),
      random_(static_cast<std::uint32_t>(real_now().time_since_epoch().count())),
      choice_(std::size_t{kThreadClasses} * kWaitReasons, static_cast<std::uint32_t>(random_())) {
  if (kind == ProfileKind::kCpu || kind == ProfileKind::kWall) cpu_.emplace(table_.stacks());
  collect_cpu_samples();
}

Deadline Profiler::next_step() const noexcept {
  return std::min(kind_ != ProfileKind::kCpu ? rounds_.due() : kNever,
                  cpu_ ? std::min(collected_at_ + kTimeBetweenCollections, searches_for_threads_.due()) : kNever);
}

// The gaps between rounds are random, so that they do not fall in step with a timer of the program's.
void Profiler::advance() {
  collect_cpu_samples();
  if (kind_ == ProfileKind::kCpu || real_now() < rounds_.due()) return;
  rounds_.run((kMeanTimeBetweenRounds / 2) + std::chrono::microseconds(random_() % kMeanTimeBetweenRounds.count()),
              [this] { run_round(); });
}

void Profiler::collect_cpu_samples() {
  if (!cpu_) return;
  const auto take_sample = [this](CpuSample sample) { take(std::move(sample)); };
  cpu_->collect(take_sample);
  collected_at_ = real_now();
  if (collected_at_ < searches_for_threads_.due()) return;
  searches_for_threads_.run(has_new_threads_ ? kTimeBetweenSearchesInChurn : kTimeBetweenSearches,
                            [&] { has_new_threads_ = cpu_->find_threads(take_sample); });
}

void Profiler::take(CpuSample sample) {
  if (kind_ == ProfileKind::kCpu) {
    table_.add(sample.thread, sample.cpu_time);
    cpu_time_accounted_for_ += sample.cpu_time;
    return;
  }
  if (running_holders_.size() > kMostRememberedSamples) running_holders_.clear();
  for (const void* lock : sample.locks_held) {
    RunningHolder& holder = running_holders_[lock];
    holder = {.latest = sample.thread, .cpu_time_left = holder.cpu_time_left + sample.cpu_time};
  }
  if (kind_ != ProfileKind::kWall) return;
  RunningThread& running = running_[sample.kernel_id];
  running.latest = std::move(sample.thread);
  running.has_sample = true;
}

void Profiler::add_running(const SampledThread& sampled, std::chrono::nanoseconds time) {
  RunningThread& running = running_[sampled.runs_on];
  running.pending_time += time;
  if (running.has_sample) {
    table_.add(running.latest, std::exchange(running.pending_time, {}));
  } else {
    running.latest = sampled.thread;
  }
}

void Profiler::flush_running_threads() {
  for (const auto& [kernel_id, running] : std::exchange(running_, {})) {
    if (running.pending_time.count() > 0) table_.add(running.latest, running.pending_time);
  }
}

void Profiler::run_round() {
  const Deadline last_round = std::exchange(last_round_, real_now());
  const std::chrono::nanoseconds elapsed = last_round_ - last_round;
  std::vector<SampledThread> at_locks;
  const auto take_sampled = [&](const SampledThread& sampled) {
    const ThreadSnapshot& thread = sampled.thread;
    const std::chrono::nanoseconds time = elapsed * static_cast<long>(sampled.weight);
    if (thread.state == ThreadState::kRunning) {
      if (kind_ == ProfileKind::kWall) add_running(sampled, time);
    } else if (thread.state != ThreadState::kReady && is_for_lock(thread.wait)) {
      at_locks.push_back(sampled);
    } else if (kind_ != ProfileKind::kLocks) {
      table_.add(thread, time);
    }
  };
  if (running_.size() > kMostRememberedSamples) flush_running_threads();
  choice_.begin_walk();
  walker_.walk([&](const ThreadSummary& summary) { return weight_of(summary, last_round); }, take_sampled);
  if (!at_locks.empty()) add_waits_for_locks(at_locks, elapsed);
}

// Only the kernel knows whether a thread that shows no wait is blocked on one of glibc's mutexes.
std::size_t Profiler::weight_of(const ThreadSummary& summary, Deadline last_round) noexcept {
  const bool may_want_lock = is_for_lock({.reason = summary.reason, .object = this});
  if (summary.reason == WaitReason::kTask || (kind_ == ProfileKind::kLocks && !may_want_lock)) return 0;
  ThreadClass thread_class = kPlatform;
  if (const ThreadControl* thread = summary.control) {
    const bool has_moved = thread->left_at.load(std::memory_order_relaxed) >= last_round;
    const ThreadClass if_parked = has_moved ? kLatelyParked : kLongParked;
    thread_class = thread->is_parked() ? if_parked : kRunnable;
  }
  return choice_.weight_of_next((thread_class * kWaitReasons) + static_cast<std::size_t>(summary.reason));
}

void Profiler::add_waits_for_locks(const std::vector<SampledThread>& waiters, std::chrono::nanoseconds elapsed) {
  std::map<const void*, std::size_t> queue_lengths;
  std::vector<WaitStatus> locks;
  for (const SampledThread& waiter : waiters) {
    std::size_t& length = queue_lengths[waiter.thread.wait.object];
    if (length == 0) locks.push_back(waiter.thread.wait);
    length += waiter.weight;
  }
  std::ranges::sort(locks, std::greater(), [&](const WaitStatus& lock) { return queue_lengths[lock.object]; });
  if (!cpu_) cpu_.emplace(table_.stacks());
  cpu_->watch(locks);

  std::map<const void*, ThreadSnapshot> holders = find_holders(walker_, locks);
  for (const WaitStatus& lock : locks) {
    const auto holder = holders.find(lock.object);
    if (holder == holders.end() || holder->second.state != ThreadState::kRunning) continue;
    const auto running = running_holders_.find(lock.object);
    if (running == running_holders_.end() || 2 * running->second.cpu_time_left < elapsed) {
      holders.erase(holder);
      continue;
    }
    running->second.cpu_time_left -= elapsed;
    holder->second = running->second.latest;
  }
  for (const SampledThread& waiter : waiters) {
    const auto holder = holders.find(waiter.thread.wait.object);
    table_.add(waiter.thread, elapsed * static_cast<long>(waiter.weight),
               holder != holders.end() ? &holder->second : nullptr);
  }
}

std::chrono::nanoseconds Profiler::cpu_time_of_others() noexcept {
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);
}

ProfileData Profiler::finish() {
  searches_for_threads_ = {};
  collect_cpu_samples();
  if (kind_ != ProfileKind::kCpu) run_round();
  flush_running_threads();
  const Deadline end = kind_ != ProfileKind::kCpu ? last_round_ : real_now();

  // Threads that end before they are found give no samples. A small gap is normal, since each thread is part-way
  // through a period.
  const std::chrono::nanoseconds unseen = cpu_time_of_others() - cpu_time_accounted_for_;
  if (kind_ == ProfileKind::kCpu && unseen > 5 * CpuSampler::kPeriod)
    table_.add({.name = "(threads too short-lived to sample)"}, unseen);
  cpu_.reset();

  ProfileData data = table_.symbolise();
  data.program = program_invocation_short_name;
  data.kind = name_of(kind_);
  data.date = static_cast<std::uint64_t>(std::chrono::nanoseconds(date_.time_since_epoch()).count());
  data.duration = std::chrono::duration<double>(end - start_).count();
  return data;
}

}  // namespace bobbin::detail
