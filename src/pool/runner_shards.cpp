#include "pool/runner_shards.hpp"

#include <algorithm>
#include <bit>

#include "base/platform_locals.hpp"
#include "park/wait_queue.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uint64_t kHiresPerTurn = 8;

// Each platform thread goes round the shards, from a start of its own.
std::uint64_t next_turn() noexcept {
  PlatformLocals& locals = platform_locals();
  return (hash_address(&locals) >> 32U) + (locals.turn++ / kHiresPerTurn);
}

}  // namespace

bool RunnerShards::hire(Member& member, JobNode& job, const ServiceCore& service) noexcept {
  const auto turn = static_cast<int>(next_turn() % kShards);
  for (;;) {
    // With no bit set, the count of zeroes is a full circle.
    const std::uint64_t vacant = vacant_.load(std::memory_order_relaxed);
    Shard& shard = shards_[static_cast<std::size_t>(turn + std::countr_zero(std::rotr(vacant, turn))) % kShards];
    const LockGuard guard(shard.lock);
    if (service.is_shutdown()) return false;
    if (shard.active == shard.places && vacant != 0) {
      vacant_.fetch_and(~bit_of(shard), std::memory_order_relaxed);
      continue;
    }
    shard.places = std::max(shard.places, ++shard.active);
    ++shard.submitted;
    shard.runners.push_back(member);
    member.shard = &shard;
    member.job = &job;
    return true;
  }
}

void RunnerShards::complete(Member& member, const JobEnd& end) noexcept {
  Shard& shard = *member.shard;
  const LockGuard guard(shard.lock);
  ++shard.completed;
  if (end.outcome == JobOutcome::kFailed) ++shard.failed;
  if (end.outcome == JobOutcome::kCancelled) ++shard.cancelled;
  if (!end.has_stage) vacate(shard, member);
}

void RunnerShards::vacate(Member& member) noexcept {
  Shard& shard = *member.shard;
  const LockGuard guard(shard.lock);
  vacate(shard, member);
}

void RunnerShards::take_back(Member& member) noexcept {
  Shard& shard = *member.shard;
  const LockGuard guard(shard.lock);
  --shard.submitted;
  vacate(shard, member);
}

void RunnerShards::vacate(Shard& shard, Member& member) noexcept {
  member.job = nullptr;
  --shard.active;
  const std::uint64_t bit = bit_of(shard);
  if ((vacant_.load(std::memory_order_relaxed) & bit) == 0) vacant_.fetch_or(bit, std::memory_order_relaxed);
}

// A shutdown that is not seen here has yet to take this lock, and will find the member gone.
std::shared_ptr<ServiceCore> RunnerShards::discharge(Member& member, ServiceCore& service) noexcept {
  Shard& shard = *member.shard;
  const LockGuard guard(shard.lock);
  shard.runners.remove(member);
  return shard.runners.empty() && service.is_shutdown() ? service.shared_from_this() : nullptr;
}

bool RunnerShards::empty() const noexcept {
  return std::ranges::all_of(shards_, [](const Shard& shard) {
    const LockGuard guard(shard.lock);
    return shard.runners.empty();
  });
}

void RunnerShards::for_each(FunctionRef<void(const Runner&)> visit) const {
  for (const Shard& shard : shards_) {
    const LockGuard guard(shard.lock);
    for (const Runner& runner : shard.runners) visit(runner);
  }
}

// It comes to hold every lock. Otherwise a job that submits another and ends could hide both.
void RunnerShards::add_to(ExecutorStats& stats) const noexcept BOBBIN_LOCK_ANNOTATION(no_thread_safety_analysis) {
  for (const Shard& shard : shards_) shard.lock.lock();
  for (const Shard& shard : shards_) {
    stats.threads += shard.active;
    stats.largest_threads += shard.places;
    stats.active += shard.active;
    stats.submitted += shard.submitted;
    stats.completed += shard.completed;
    stats.failed += shard.failed;
    stats.cancelled += shard.cancelled;
    shard.lock.unlock();
  }
}

std::uint64_t RunnerShards::bit_of(const Shard& shard) const noexcept {
  return std::uint64_t{1} << static_cast<std::size_t>(&shard - shards_.data());
}

}  // namespace bobbin::detail
