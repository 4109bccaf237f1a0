#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "context/context_kind.hpp"
#include "diag/dump/ignored_stop.hpp"
#include "diag/dump/lock_holders.hpp"
#include "diag/dump/snapshot_steps.hpp"
#include "diag/stacks/thread_sample.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

class PlatformThreadCollector {
 public:
  PlatformThreadCollector(Snapshot& snapshot, StackTable& stacks) : snapshot_(snapshot), stacks_(stacks) {
    for (RegisteredThread& thread : registered_threads()) registered_[thread.kernel_id] = std::move(thread);
    read_lock_holders();
    for (std::size_t i = 0; i < snapshot.carriers.size(); ++i) carriers_[snapshot.carriers[i].kernel_id] = i;
    for (std::size_t i = 0; i < snapshot.threads.size(); ++i) {
      if (snapshot.threads[i].is_mounted) mounted_[snapshot.threads[i].id] = i;
      if (snapshot.threads[i].libc_id != 0) virtual_ids_[snapshot.threads[i].libc_id] = snapshot.threads[i].id;
    }
  }

  // In the fallback each virtual thread has a pthread, which is not listed but is sampled in place of the carrier.
  [[nodiscard]] bool is_virtual(pid_t kernel_id) const { return virtual_ids_.contains(kernel_id); }

  [[nodiscard]] pid_t sampled_for(pid_t kernel_id) const {
    const auto index = carriers_.find(kernel_id);
    const pid_t running = index != carriers_.end() ? snapshot_.carriers[index->second].running_kernel_id : 0;
    return running != 0 ? running : kernel_id;
  }

  void add(pid_t kernel_id, const ThreadSample& sample) {
    ThreadSnapshot thread{.id = id_of(kernel_id), .name = sample.name, .kernel_id = kernel_id};
    if (const auto known = registered_.find(kernel_id); known != registered_.end()) {
      if (!known->second.name.empty()) thread.name = known->second.name;
      thread.stopped_at = read_stop_request(known->second.stop_slot);
      if (known->second.wait.reason != WaitReason::kNone) {
        thread.state = ThreadState::kWaiting;
        thread.wait = known->second.wait;
        thread.since = known->second.waiting_since;
        if (const auto holder = lock_holders_.find(thread.id); holder != lock_holders_.end())
          thread.owner = holder->second;
      }
    }
    ThreadSnapshot* active = &thread;
    if (const auto index = carriers_.find(kernel_id); index != carriers_.end()) {
      active = &add_carrier_thread(index->second, thread, sample);
    }
    apply(sample, *active);
    snapshot_.threads.push_back(std::move(thread));
  }

 private:
  // Only its waiter keeps a lock alive, so what is read there counts only if the wait is still on afterwards.
  void read_lock_holders() {
    std::unordered_map<std::uint64_t, std::uint64_t> read;
    for (const auto& [kernel_id, thread] : registered_) {
      if (thread.wait.reason != WaitReason::kNone && is_for_lock(thread.wait))
        read[thread.id] = holder_of(thread.wait).id;
    }
    if (read.empty()) return;
    for (const RegisteredThread& later : registered_threads()) {
      if (!read.contains(later.id)) continue;
      const auto earlier = registered_.find(later.kernel_id);
      const bool is_same_wait = earlier != registered_.end() && earlier->second.wait == later.wait &&
                                earlier->second.waiting_since == later.waiting_since;
      if (is_same_wait) lock_holders_.insert(read.extract(later.id));
    }
  }

  [[nodiscard]] std::uint64_t id_of(pid_t kernel_id) const {
    if (is_virtual(kernel_id)) return virtual_ids_.at(kernel_id);
    const auto known = registered_.find(kernel_id);
    return known != registered_.end() ? known->second.id : kFirstForeignId + static_cast<std::uint64_t>(kernel_id);
  }

  // Returns the thread that the sample shows: the mounted virtual thread, or else the carrier's own.
  ThreadSnapshot& add_carrier_thread(std::size_t index, ThreadSnapshot& thread, const ThreadSample& sample) {
    CarrierSnapshot& carrier = snapshot_.carriers[index];
    carrier.thread_id = thread.id;
    thread.name = carrier.name;
    thread.carrier = index;
    thread.container = carrier.container;
    if (carrier.mounted == 0) return thread;
    ThreadSnapshot& mounted = snapshot_.threads[mounted_.at(carrier.mounted)];
    const std::uintptr_t depth =
        sample.stack.registers.sp - reinterpret_cast<std::uintptr_t>(mounted.stack_memory.data());
    if (depth >= mounted.stack_memory.size() && !sample.stack.words.empty()) {
      carrier.mounted = 0;  // the carrier has switched to another stack since
      return thread;
    }
    if (sample.activity == ThreadSample::Activity::kBlocked) {
      carrier.is_stuck = true;
      thread.state = ThreadState::kBlocked;
    }
    return mounted;
  }

  void apply(const ThreadSample& sample, ThreadSnapshot& thread) {
    thread.stack = stacks_.add(sample.stack);
    thread.stack_pointer = sample.stack.registers.sp;
    thread.progress = sample.sleeps;
    // A woken thread still publishes its wait until it gets a CPU, so the kernel's state decides.
    const bool sleeps = sample.activity == ThreadSample::Activity::kBlocked;
    if (sleeps && thread.state == ThreadState::kWaiting) return;
    if (!thread.is_mounted) thread.since.reset();
    thread.wait = {};
    thread.owner = 0;
    thread.state = sleeps ? ThreadState::kBlocked : ThreadState::kRunning;
    if (!sleeps) return;
    thread.futex_word = sample.futex_word;
    if (!sample.futex_is_like_lock || !stacks_.is_in_pthread_mutex_lock(sample.stack)) return;
    thread.wait.object = reinterpret_cast<const void*>(sample.futex_word);
    const pid_t owner = holder_of(thread.wait).libc_id;
    if (owner > 0) thread.owner = id_of(owner);
  }

  Snapshot& snapshot_;
  StackTable& stacks_;
  std::unordered_map<pid_t, RegisteredThread> registered_;
  std::unordered_map<std::uint64_t, std::uint64_t> lock_holders_;  // by the id of a platform thread that waits
  std::unordered_map<pid_t, std::size_t> carriers_;
  std::unordered_map<std::uint64_t, std::size_t> mounted_;
  std::unordered_map<pid_t, std::uint64_t> virtual_ids_;  // by libc_id
};

}  // namespace

void collect_platform_threads(Snapshot& snapshot, StackTable& stacks) {
  PlatformThreadCollector collector(snapshot, stacks);
  std::vector<pid_t> threads = other_platform_threads();
  std::erase_if(threads, [&](pid_t thread) { return collector.is_virtual(thread); });
  std::vector<pid_t> sampled(threads.size());
  std::ranges::transform(threads, sampled.begin(), [&](pid_t thread) { return collector.sampled_for(thread); });
  const std::vector<ThreadSample> samples = sample_threads(sampled);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const bool is_starting_or_ending = sampled[i] == threads[i] && samples[i].name == kNameOfPthreadContext;
    if (samples[i].activity != ThreadSample::Activity::kGone && !is_starting_or_ending)
      collector.add(threads[i], samples[i]);
  }
}

}  // namespace bobbin::detail
