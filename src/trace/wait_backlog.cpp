#include "trace/wait_backlog.hpp"

#include <array>
#include <atomic>
#include <memory>

#include <bobbin/base/detail/lock.hpp>

#include "base/futex.hpp"
#include "trace/recorder.hpp"

namespace bobbin::detail {
namespace {

constinit Lock backlog_lock;
constinit EventRing backlog BOBBIN_GUARDED_BY(backlog_lock);
constinit std::atomic<std::uint32_t> has_backlog{0};  // a futex, written under the lock
constinit thread_local bool takes_backlog = false;

}  // namespace

void add_to_wait_backlog(const EventView& event) noexcept {
  if (takes_backlog) return;
  const LockGuard guard(backlog_lock);
  if (!backlog.has_memory()) map_ring_memory(backlog);
  backlog.add(event);
  if (has_backlog.exchange(1) == 0) futex_wake(has_backlog);
}

std::vector<RecordedEvent> take_wait_backlog(Deadline deadline) {
  takes_backlog = true;
  while (has_backlog.load() == 0) {
    if (!futex_wait(has_backlog, 0, deadline)) return {};
  }
  const auto buffer = std::make_unique_for_overwrite<std::array<char, kRingBytes>>();
  std::string_view packed;
  {
    const LockGuard guard(backlog_lock);
    packed = backlog.copy_to(*buffer);
    backlog.clear();
    has_backlog.store(0);
  }
  std::vector<RecordedEvent> events;
  EventRing::unpack(packed, events);
  return events;
}

}  // namespace bobbin::detail
