#include "diag/profile/holder_search.hpp"

#include <algorithm>
#include <vector>

#include "diag/dump/lock_holders.hpp"

namespace bobbin::detail {
namespace {

constexpr int kAttemptsToCatchHolder = 4;

// A lock may change owner many times during a long walk, so holders are re-read this often. Such a walk is not retried.
constexpr std::size_t kVisitsPerHolderRefresh = 1024;

// A thread counts only if it held the lock both before and after it was read.
class HolderSearch {
 public:
  HolderSearch(ThreadWalker& walker, std::span<const WaitStatus> locks) : walker_(walker) {
    for (const WaitStatus& lock : locks) targets_.push_back({.lock = lock});
  }

  std::map<const void*, ThreadSnapshot> run() {
    for (int attempt = 0; attempt < kAttemptsToCatchHolder && !targets_.empty(); ++attempt) {
      if (search_platform_threads() && visited_ < kVisitsPerHolderRefresh) search_virtual_threads();
      std::erase_if(targets_, [](const Target& target) { return target.is_found; });
    }
    return std::move(holders_);
  }

 private:
  struct Target {
    WaitStatus lock;
    LockHolder holder{};
    bool is_found = false;
  };

  // Returns whether some lock's holder is not among the platform threads.
  bool search_platform_threads() {
    bool has_other_holder = false;
    for (Target& target : targets_) {
      target.holder = holder_of(target.lock);
      if (target.holder == LockHolder()) continue;
      holders_.try_emplace(target.lock.object, ThreadSnapshot{.id = target.holder.id});
      const std::optional<SampledThread> sampled = walker_.read_platform_thread(target.holder);
      if (sampled) confirm(target, sampled->thread);
      has_other_holder |= !sampled;
    }
    return has_other_holder;
  }

  void search_virtual_threads() {
    // Reading a thread's glibc id touches its thread block, which is seldom in the cache.
    const bool needs_libc_ids =
        std::ranges::any_of(targets_, [](const Target& target) { return target.lock.reason == WaitReason::kNone; });
    const auto choose = [&](const ThreadSummary& summary) -> std::size_t {
      if (++visited_ % kVisitsPerHolderRefresh == 0) {
        for (Target& target : targets_) target.holder = holder_of(target.lock);
      }
      const pid_t libc_id = needs_libc_ids ? libc_id_of(*summary.control) : 0;
      return std::ranges::any_of(targets_, [&](const Target& target) { return target.holder.is(summary.id, libc_id); })
                 ? 1
                 : 0;
    };
    walker_.walk_virtual_threads(choose, [&](const SampledThread& sampled) {
      for (Target& target : targets_) confirm(target, sampled.thread);
    });
  }

  // A thread that was read while waiting for the lock did not hold it then: it unlocked and has locked again since.
  void confirm(Target& target, const ThreadSnapshot& thread) {
    if (!target.holder.is(thread.id, thread.libc_id) || holder_of(target.lock) != target.holder) return;
    if (thread.state != ThreadState::kReady && thread.wait.object == target.lock.object) return;
    holders_[target.lock.object] = thread;
    target.is_found = true;
  }

  ThreadWalker& walker_;
  std::vector<Target> targets_;
  std::map<const void*, ThreadSnapshot> holders_;
  std::size_t visited_ = 0;
};

}  // namespace

std::map<const void*, ThreadSnapshot> find_holders(ThreadWalker& walker, std::span<const WaitStatus> locks) {
  return HolderSearch(walker, locks).run();
}

}  // namespace bobbin::detail
