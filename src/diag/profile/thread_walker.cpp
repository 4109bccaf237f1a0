#include "diag/profile/thread_walker.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "diag/stacks/thread_sample.hpp"
#include "vthread/scheduler/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kVisitsPerLockHold = 256;

}  // namespace

void ThreadWalker::walk(Choose choose, Take take) {
  skipped_.clear();
  walk_virtual_threads(choose, take);
  walk_platform_threads(choose, take);
}

void ThreadWalker::walk_virtual_threads(Choose choose, Take take) {
  SchedulerCore::inspect_each([&](SchedulerCore& scheduler) { walk_scheduler(scheduler, choose, take); });
}

void ThreadWalker::walk_scheduler(SchedulerCore& scheduler, Choose choose, Take take) {
  for (const Carrier* carrier : scheduler.carriers()) skipped_.insert(carrier->own_kernel_id());
  std::optional<VirtualSample> chosen;
  std::size_t weight = 0;
  std::size_t visited = 0;
  const auto visit = [&](const ThreadControl& thread) {
    if (uses_pthread_contexts) skipped_.insert(thread.execution.kernel_id());
    weight = choose({.id = thread.context.id, .reason = thread.wait_reason(), .control = &thread});
    if (weight != 0) chosen = sample_virtual_thread(thread, ParkedStacks::kRead);
    return weight == 0 && ++visited % kVisitsPerLockHold != 0;
  };
  const auto pause = [&] {
    if (chosen) take(finish_reading(*std::exchange(chosen, std::nullopt), weight));
  };
  for (RegistryShard& shard : scheduler.registry().shards()) shard.for_each_in_batches(visit, pause);
}

SampledThread ThreadWalker::finish_reading(VirtualSample sample, std::size_t weight) {
  SampledThread sampled{.thread = std::move(sample.thread), .weight = weight};
  if (sample.carrier == nullptr) {
    sampled.thread.stack = stacks_.add(sample.stack);
    return sampled;
  }
  const pid_t kernel_id = sample.carrier->running_kernel_id();
  const KernelView& view = view_of(kernel_id);
  const std::span<const std::byte> memory = sampled.thread.stack_memory;
  const bool has_moved_on =
      view.stack_pointer != 0 && view.stack_pointer - reinterpret_cast<std::uintptr_t>(memory.data()) >= memory.size();
  apply(has_moved_on ? KernelView() : view, kernel_id, sampled);
  return sampled;
}

void ThreadWalker::walk_platform_threads(Choose choose, Take take) {
  std::unordered_map<pid_t, RegisteredThread> registered;
  for (RegisteredThread& thread : registered_threads()) registered[thread.kernel_id] = std::move(thread);
  std::vector<pid_t> threads = other_platform_threads();
  platform_threads_.clear();
  for (const pid_t kernel_id : threads) {
    if (skipped_.contains(kernel_id)) continue;
    const auto [entry, is_foreign] = registered.try_emplace(kernel_id);
    if (is_foreign) entry->second.id = kFirstForeignId + static_cast<std::uint64_t>(kernel_id);
    entry->second.kernel_id = kernel_id;
    const RegisteredThread& thread = platform_threads_.emplace_back(std::move(entry->second));
    const std::size_t weight = choose({.id = thread.id, .reason = thread.wait.reason});
    if (std::optional<SampledThread> sampled = weight != 0 ? sample_of(thread, weight) : std::nullopt) take(*sampled);
  }
  if (views_.size() <= 2 * threads.size()) return;
  std::ranges::sort(threads);
  std::erase_if(views_, [&](const auto& entry) { return !std::ranges::binary_search(threads, entry.first); });
}

// The holder's published wait may have changed since the walk, so it is read again. The kernel is asked first, since
// the lock may be released within microseconds.
std::optional<SampledThread> ThreadWalker::read_platform_thread(const LockHolder& holder) {
  const auto is_holder = [&](const RegisteredThread& thread) { return holder.is(thread.id, thread.kernel_id); };
  const auto met = std::ranges::find_if(platform_threads_, is_holder);
  if (met == platform_threads_.end()) return std::nullopt;
  if (view_of(met->kernel_id).is_blocked && met->id < kFirstForeignId) {
    const std::vector<RegisteredThread> registered = registered_threads();
    if (const auto now = std::ranges::find(registered, met->id, &RegisteredThread::id); now != registered.end())
      *met = *now;
  }
  return sample_of(*met, 1);
}

std::optional<SampledThread> ThreadWalker::sample_of(const RegisteredThread& thread, std::size_t weight) {
  const KernelView& view = view_of(thread.kernel_id);
  if (view.is_gone || view.name == kNameOfPthreadContext) return std::nullopt;
  SampledThread sampled{
      .thread = {.id = thread.id,
                 .name = thread.name.empty() ? view.name : thread.name,
                 .executor = thread.executor,
                 .kernel_id = thread.kernel_id,
                 .state = thread.wait.reason != WaitReason::kNone ? ThreadState::kWaiting : ThreadState::kRunning,
                 .wait = thread.wait,
                 .libc_id = thread.kernel_id},
      .weight = weight};
  apply(view, thread.kernel_id, sampled);
  return sampled;
}

const ThreadWalker::KernelView& ThreadWalker::view_of(pid_t kernel_id) {
  const std::chrono::nanoseconds cpu_time = read_clock(cpu_clock_of(kernel_id));
  KernelView& view = views_[kernel_id];
  if (view.is_blocked && view.cpu_time == cpu_time) return view;
  const ThreadSample sample = inspect_thread(kernel_id, scratch_);
  const bool wants_mutex = sample.futex_is_like_lock && stacks_.is_in_pthread_mutex_lock(sample.stack);
  return view = {.cpu_time = cpu_time,
                 .name = sample.name,
                 .is_gone = sample.activity == ThreadSample::Activity::kGone,
                 .is_blocked = sample.activity == ThreadSample::Activity::kBlocked,
                 .stack = stacks_.add(sample.stack),
                 .stack_pointer = sample.stack.registers.sp,
                 .mutex = wants_mutex ? reinterpret_cast<const void*>(sample.futex_word) : nullptr};
}

// A woken thread still publishes its wait until it gets a CPU, so the kernel's state decides.
void ThreadWalker::apply(const KernelView& view, pid_t kernel_id, SampledThread& sampled) noexcept {
  ThreadSnapshot& thread = sampled.thread;
  thread.stack = view.stack;
  if (view.is_blocked && thread.state == ThreadState::kWaiting) return;
  thread.state = view.is_blocked ? ThreadState::kBlocked : ThreadState::kRunning;
  thread.wait = {.object = view.mutex};
  sampled.runs_on = view.is_blocked ? 0 : kernel_id;
}

}  // namespace bobbin::detail
