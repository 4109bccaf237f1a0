#include "diag/profile/holder_search.hpp"

#include <algorithm>
#include <vector>

#include "diag/dump/lock_holders.hpp"

namespace bobbin::detail {
namespace {

constexpr int kAttemptsToCatchHolder = 4;

// A lock may change hands many times during a long walk, which is not repeated either.
constexpr std::size_t kGlancesBetweenReadings = 1024;

// A thread counts only if it held the lock both before and after it was read.
class HolderSearch {
 public:
  HolderSearch(ThreadSurvey& survey, std::span<const WaitStatus> locks) : survey_(survey) {
    for (const WaitStatus& lock : locks) sought_.push_back({.lock = lock});
  }

  std::map<const void*, ThreadSnapshot> run() {
    for (int attempt = 0; attempt < kAttemptsToCatchHolder && !sought_.empty(); ++attempt) {
      if (look_at_platform_threads() && glances_ < kGlancesBetweenReadings) look_at_virtual_threads();
      std::erase_if(sought_, [](const Sought& one) { return one.is_found; });
    }
    return std::move(holders_);
  }

 private:
  struct Sought {
    WaitStatus lock;
    LockHolder holder{};
    bool is_found = false;
  };

  // Returns whether some lock has a holder that is none of them.
  bool look_at_platform_threads() {
    bool has_other_holder = false;
    for (Sought& one : sought_) {
      one.holder = holder_of(one.lock);
      if (one.holder == LockHolder()) continue;
      holders_.try_emplace(one.lock.object, ThreadSnapshot{.id = one.holder.id});
      const std::optional<Sighting> sighting = survey_.read_platform_thread(one.holder);
      if (sighting) confirm(one, sighting->thread);
      has_other_holder |= !sighting;
    }
    return has_other_holder;
  }

  void look_at_virtual_threads() {
    // Reading a thread's number for glibc touches its block, which is seldom in the cache.
    const bool needs_libc_ids =
        std::ranges::any_of(sought_, [](const Sought& one) { return one.lock.reason == WaitReason::kNone; });
    const auto choose = [&](const Glance& glance) -> std::size_t {
      if (++glances_ % kGlancesBetweenReadings == 0) {
        for (Sought& one : sought_) one.holder = holder_of(one.lock);
      }
      const pid_t libc_id = needs_libc_ids ? libc_id_of(*glance.control) : 0;
      return std::ranges::any_of(sought_, [&](const Sought& one) { return one.holder.is(glance.id, libc_id); }) ? 1 : 0;
    };
    survey_.walk_virtual_threads(choose, [&](const Sighting& sighting) {
      for (Sought& one : sought_) confirm(one, sighting.thread);
    });
  }

  // One that is seen to wait for the lock has let go, and has taken it again since.
  void confirm(Sought& one, const ThreadSnapshot& thread) {
    if (!one.holder.is(thread.id, thread.libc_id) || holder_of(one.lock) != one.holder) return;
    if (thread.state != ThreadState::kReady && thread.wait.object == one.lock.object) return;
    holders_[one.lock.object] = thread;
    one.is_found = true;
  }

  ThreadSurvey& survey_;
  std::vector<Sought> sought_;
  std::map<const void*, ThreadSnapshot> holders_;
  std::size_t glances_ = 0;
};

}  // namespace

std::map<const void*, ThreadSnapshot> find_holders(ThreadSurvey& survey, std::span<const WaitStatus> locks) {
  return HolderSearch(survey, locks).run();
}

}  // namespace bobbin::detail
