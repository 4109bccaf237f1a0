#include "diag/profile/holder_search.hpp"

#include <algorithm>
#include <vector>

#include "diag/lock_holders.hpp"

namespace bobbin::detail {
namespace {

// A lock may change hands many times during a long walk.
constexpr std::size_t kGlancesBetweenReadings = 1024;

}  // namespace

// A holder counts as running unless it is found elsewhere, and still holds the lock once its stack has been read.
std::map<const void*, ThreadSnapshot> find_holders(ThreadSurvey& survey, std::span<const WaitStatus> locks) {
  std::vector<LockHolder> holders(locks.size());
  std::ranges::transform(locks, holders.begin(), holder_of);
  std::map<const void*, ThreadSnapshot> found;
  for (std::size_t i = 0; i < locks.size(); ++i) {
    if (holders[i] != LockHolder()) found[locks[i].object] = {.id = holders[i].id};
  }
  if (found.empty()) return found;

  // Reading a virtual thread's number for glibc touches its block, which is seldom in the cache.
  const bool needs_libc_ids = std::ranges::count(locks, WaitReason::kNone, &WaitStatus::reason) != 0;
  std::size_t glances = 0;
  const auto choose = [&](const Glance& glance) -> std::size_t {
    if (++glances % kGlancesBetweenReadings == 0) std::ranges::transform(locks, holders.begin(), holder_of);
    const pid_t libc_id = glance.control != nullptr && needs_libc_ids ? libc_id_of(*glance.control) : glance.kernel_id;
    return std::ranges::any_of(holders, [&](const LockHolder& holder) { return holder.is(glance.id, libc_id); }) ? 1
                                                                                                                 : 0;
  };
  survey.walk(choose, [&](const Sighting& sighting) {
    const ThreadSnapshot& thread = sighting.thread;
    for (std::size_t i = 0; i < locks.size(); ++i) {
      if (holders[i].is(thread.id, thread.libc_id) && holder_of(locks[i]) == holders[i])
        found[locks[i].object] = thread;
    }
  });
  return found;
}

}  // namespace bobbin::detail
