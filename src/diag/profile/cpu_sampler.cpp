#include "diag/profile/cpu_sampler.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <bobbin/base/limits.hpp>

#include "base/clock.hpp"
#include "base/system_call.hpp"
#include "diag/dump/lock_holders.hpp"
#include "diag/stacks/thread_sample.hpp"
#include "diag/stacks/virtual_sample.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kSlotsPerCpu = 8;
constexpr std::size_t kFewestSlots = 32;
constexpr std::size_t kMostSlots = 1024;
constexpr std::chrono::milliseconds kLongestUnsampledTime = 10 * CpuSampler::kPeriod;

}  // namespace

CpuSampler::CpuSampler(StackTable& stacks)
    : stacks_(stacks),
      random_(static_cast<std::uint32_t>(real_now().time_since_epoch().count())),
      slots_(std::clamp(kSlotsPerCpu * usable_cpus(), kFewestSlots, kMostSlots)) {}

bool CpuSampler::find_threads(Take take) {
  std::map<pid_t, KnownThread> present;
  bool has_new = false;
  for (const pid_t kernel_id : other_platform_threads()) {
    auto known = threads_.extract(kernel_id);
    has_new |= known.empty();
    KnownThread& thread = present[kernel_id] =
        known ? std::move(known.mapped()) : KnownThread{.cpu_time = read_clock(cpu_clock_of(kernel_id))};
    refresh_timer(kernel_id, thread, take);
  }
  for (const auto& [kernel_id, ended] : threads_) timers_.stop(kernel_id);
  threads_ = std::move(present);
  return has_new;
}

// A thread's signal mask can change. So a thread without a timer is checked again once it has run, and so is one whose
// samples have stopped. The first expiry is random, or threads that each use less than a period would never be sampled.
void CpuSampler::refresh_timer(pid_t kernel_id, KnownThread& thread, Take take) {
  const bool is_new = thread.name.empty();
  const std::chrono::nanoseconds unsampled = read_clock(cpu_clock_of(kernel_id)) - thread.cpu_time;
  if (!is_new && unsampled <= (thread.has_timer ? kLongestUnsampledTime : std::chrono::milliseconds())) return;
  timers_.stop(kernel_id);
  const std::string name = read_kernel_name(kernel_id);
  if (!is_new) take({.thread = {.name = name, .kernel_id = kernel_id}, .kernel_id = kernel_id, .cpu_time = unsampled});
  const std::chrono::microseconds first(1 + (random_() % (kPeriod / std::chrono::microseconds(1))));
  thread = {.name = name,
            .has_timer = is_known_to_take_signal(kernel_id) && timers_.start(kernel_id, first, kPeriod),
            .cpu_time = thread.cpu_time + unsampled};
}

void CpuSampler::on_sample(const Registers& registers, unsigned expiries) noexcept {
  Slot& slot = slots_[next_slot_.fetch_add(1, std::memory_order_relaxed) % slots_.size()];
  Slot::State free = Slot::State::kFree;
  if (!slot.state.compare_exchange_strong(free, Slot::State::kFilling, std::memory_order_acquire)) return;
  const ThreadContext* context = own_context();
  const std::string_view name = context != nullptr && context->name != nullptr ? *context->name : std::string_view();
  slot.expiries = expiries;
  slot.kernel_id = static_cast<pid_t>(system_call(SYS_gettid));
  slot.thread_id = context != nullptr ? context->id : kFirstForeignId + static_cast<std::uint64_t>(slot.kernel_id);
  slot.is_virtual = context != nullptr && context->is_virtual;
  slot.executor = context != nullptr ? context->executor.load(std::memory_order_relaxed) : nullptr;
  slot.name[name.copy(slot.name.data(), kLongestPublishedName)] = '\0';
  note_locks_held(slot);
  slot.stack.copy(registers);
  slot.state.store(Slot::State::kFull, std::memory_order_release);
}

void CpuSampler::note_locks_held(Slot& slot) const noexcept {
  const ThreadControl* self = current_virtual_thread();
  const pid_t libc_id = self != nullptr ? libc_id_of(*self) : slot.kernel_id;
  std::ranges::transform(watched_, slot.locks_held.begin(), [&](const WatchedLock& watched) -> const void* {
    const WaitStatus lock{.reason = watched.reason.load(std::memory_order_relaxed),
                          .object = watched.object.load(std::memory_order_relaxed)};
    return lock.object != nullptr && holder_of(lock).is(slot.thread_id, libc_id) ? lock.object : nullptr;
  });
}

void CpuSampler::collect(Take take) {
  for (Slot& slot : slots_) {
    if (slot.state.load(std::memory_order_acquire) != Slot::State::kFull) continue;
    CpuSample sample{.thread = {.id = slot.thread_id,
                                .name = slot.name.data(),
                                .executor = slot.executor,
                                .kernel_id = slot.is_virtual ? 0 : slot.kernel_id,
                                .stack = stacks_.add(slot.stack.image())},
                     .kernel_id = slot.kernel_id,
                     .cpu_time = slot.expiries * kPeriod};
    std::ranges::remove_copy(slot.locks_held, std::back_inserter(sample.locks_held), nullptr);
    slot.state.store(Slot::State::kFree, std::memory_order_release);
    if (const auto known = threads_.find(sample.kernel_id); known != threads_.end()) {
      known->second.cpu_time += sample.cpu_time;
      if (sample.thread.name.empty() && !sample.thread.is_virtual()) sample.thread.name = known->second.name;
    }
    take(std::move(sample));
  }
}

void CpuSampler::watch(std::span<const WaitStatus> locks) noexcept {
  for (std::size_t i = 0; i < watched_.size(); ++i) {
    const WaitStatus lock = i < locks.size() ? locks[i] : WaitStatus();
    watched_[i].reason.store(lock.reason, std::memory_order_relaxed);
    watched_[i].object.store(lock.object, std::memory_order_relaxed);
  }
}

}  // namespace bobbin::detail
