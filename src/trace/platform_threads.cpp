#include "trace/platform_threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <new>
#include <utility>

#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"
#include "base/fork_guard.hpp"
#include "base/map_pages.hpp"
#include "base/platform.hpp"
#include "base/system_call.hpp"

namespace bobbin::detail {
namespace {

struct alignas(kCacheLine) ThreadRecord {
  // Written by its thread. Relaxed, since a reader takes nothing else from them.
  std::atomic<WaitReason> reason{WaitReason::kNone};
  std::atomic<bool> is_timed{false};
  std::atomic<const void*> object{nullptr};
  std::atomic<Deadline> since{};

  // Written by its thread, which may rename itself for each request, under a lock of its own.
  mutable Lock label_lock;
  const char* executor = nullptr;
  std::array<char, kLongestPublishedName + 1> name{};

  // Under `records_lock`.
  ThreadRecord* next = nullptr;
  std::uint64_t id = 0;
  const void* stop_slot = nullptr;
  pid_t kernel_id = 0;
};

constinit Lock records_lock;
constinit ThreadRecord* used_records BOBBIN_GUARDED_BY(records_lock) = nullptr;
constinit ThreadRecord* free_records BOBBIN_GUARDED_BY(records_lock) = nullptr;
constinit thread_local ThreadRecord* own_record = nullptr;

void push(ThreadRecord*& list, ThreadRecord& record) noexcept { record.next = std::exchange(list, &record); }

// Frees the records of ended threads. Leaves at least as many free as used, which amortises the cost of the sweep.
void refill_free_records() noexcept BOBBIN_REQUIRES(records_lock) {
  const long process = system_call(SYS_getpid);
  std::size_t live = 0;
  std::size_t freed = 0;
  for (ThreadRecord* rest = std::exchange(used_records, nullptr); rest != nullptr;) {
    ThreadRecord& record = *std::exchange(rest, rest->next);
    const bool has_ended = system_call(SYS_tgkill, process, record.kernel_id, 0) == -ESRCH;
    push(has_ended ? free_records : used_records, record);
    ++(has_ended ? freed : live);
  }
  if (freed > live) return;
  const std::size_t count = std::max<std::size_t>(live, 64);
  auto* records = static_cast<ThreadRecord*>(map_pages(count * sizeof(ThreadRecord)));
  if (records == nullptr) return;
  for (std::size_t i = 0; i < count; ++i) push(free_records, *new (records + i) ThreadRecord);
}

// The time of the kernel's last tick, which costs no more than a few loads.
Deadline coarse_now() noexcept {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return Deadline(from_timespec(time));
}

}  // namespace

void register_platform_thread(std::uint64_t id, const void* stop_slot) noexcept {
  if (is_forked_child()) return;
  const auto kernel_id = static_cast<pid_t>(system_call(SYS_gettid));
  const LockGuard guard(records_lock);
  if (own_record != nullptr && own_record->kernel_id == kernel_id && own_record->id == id) return;
  if (free_records == nullptr) refill_free_records();
  own_record = free_records;
  if (own_record == nullptr) return;
  free_records = own_record->next;
  push(used_records, *own_record);
  own_record->id = id;
  own_record->stop_slot = stop_slot;
  own_record->kernel_id = kernel_id;
  publish_platform_thread_name({});
  publish_platform_executor(nullptr);
  withdraw_platform_wait();
}

void forget_platform_threads() noexcept BOBBIN_LOCK_ANNOTATION(no_thread_safety_analysis) {
  new (&records_lock) Lock;
  used_records = free_records = own_record = nullptr;
}

void publish_platform_thread_name(std::string_view name) noexcept {
  if (own_record == nullptr || is_forked_child()) return;
  const LockGuard guard(own_record->label_lock);
  own_record->name[name.copy(own_record->name.data(), kLongestPublishedName)] = '\0';
}

void publish_platform_executor(const char* label) noexcept {
  if (own_record == nullptr || is_forked_child()) return;
  const LockGuard guard(own_record->label_lock);
  own_record->executor = label;
}

void publish_platform_wait(const WaitStatus& wait) noexcept {
  ThreadRecord* record = own_record;
  if (record == nullptr) return;
  record->since.store(coarse_now(), std::memory_order_relaxed);
  record->object.store(wait.object, std::memory_order_relaxed);
  record->is_timed.store(wait.is_timed, std::memory_order_relaxed);
  record->reason.store(wait.reason, std::memory_order_relaxed);
}

void withdraw_platform_wait() noexcept {
  if (own_record != nullptr) own_record->reason.store(WaitReason::kNone, std::memory_order_relaxed);
}

std::vector<RegisteredThread> registered_threads() {
  // Nothing is allocated under the lock, for which a thread inside the allocator may be waiting.
  struct Copy {
    RegisteredThread thread;
    decltype(ThreadRecord::name) name;
  };
  std::vector<Copy> copies;
  for (std::size_t count = 64; count > copies.size();) {
    copies.clear();
    copies.reserve(2 * count);
    const LockGuard guard(records_lock);
    count = 0;
    for (const ThreadRecord* record = used_records; record != nullptr; record = record->next) {
      if (++count > copies.capacity()) continue;
      const WaitStatus wait{.reason = record->reason, .object = record->object, .is_timed = record->is_timed};
      const LockGuard label_guard(record->label_lock);
      copies.push_back({{record->kernel_id, record->id, {}, wait, record->since, record->executor, record->stop_slot},
                        record->name});
    }
  }
  std::vector<RegisteredThread> threads;
  threads.reserve(copies.size());
  for (const Copy& copy : copies) threads.emplace_back(copy.thread).name = copy.name.data();
  std::ranges::sort(threads, {}, &RegisteredThread::id);
  return threads;
}

}  // namespace bobbin::detail
