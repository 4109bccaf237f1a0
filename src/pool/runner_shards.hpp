#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/platform.hpp"
#include "pool/service_core.hpp"

// The runners and the counts of an executor that has a thread for each job and no limit, spread over many locks so that
// no lock sees every job. A submitter stays with one shard for a few jobs, and then moves on.
//
// A running job has a place in its shard, and leaves it vacant. A place is added only while no shard has a vacant one,
// so the number of places is the most threads that there have been at once. To that end `vacant_` has a bit for each
// shard, which is written under that shard's lock: set by whoever vacates a place, and cleared by whoever comes for one
// and finds none. Well below its peak, an executor only reads it.

namespace bobbin::detail {

class RunnerShards {
  struct Shard;

 public:
  struct Member : Runner {
    Shard* shard = nullptr;
  };

  /// Lists `member`, assigns it `job`, and counts that as submitted. Returns false instead if `service` is shut down.
  /// It looks under the shard's lock, so whoever has shut it down finds every member that got in.
  [[nodiscard]] bool hire(Member& member, JobNode& job, const ServiceCore& service) noexcept;

  /// Counts the member's job as completed. Unless it has a stage to run, also does what vacate() does.
  void complete(Member& member, const JobEnd& end) noexcept;

  /// Takes the member's job and place away.
  void vacate(Member& member) noexcept;

  /// vacate(), for a job that turns out not to have been accepted.
  void take_back(Member& member) noexcept;

  /// Unlists `member`. If that may have drained `service`, returns it. Otherwise it may be gone at once.
  [[nodiscard]] static std::shared_ptr<ServiceCore> discharge(Member& member, ServiceCore& service) noexcept;

  [[nodiscard]] bool empty() const noexcept;

  /// Visits each under its shard's lock.
  void for_each(FunctionRef<void(const Runner&)> visit) const;

  void add_to(ExecutorStats& stats) const noexcept;

 private:
  static constexpr std::size_t kShards = 64;

  struct alignas(kCacheLine) Shard {
    mutable Lock lock;
    std::uint32_t places BOBBIN_GUARDED_BY(lock) = 0;
    std::uint32_t active BOBBIN_GUARDED_BY(lock) = 0;
    IntrusiveList<Runner> runners BOBBIN_GUARDED_BY(lock);
    std::uint64_t submitted BOBBIN_GUARDED_BY(lock) = 0;
    std::uint64_t completed BOBBIN_GUARDED_BY(lock) = 0;
    std::uint64_t failed BOBBIN_GUARDED_BY(lock) = 0;
    std::uint64_t cancelled BOBBIN_GUARDED_BY(lock) = 0;
  };

  void vacate(Shard& shard, Member& member) noexcept BOBBIN_REQUIRES(shard.lock);
  [[nodiscard]] std::uint64_t bit_of(const Shard& shard) const noexcept;

  // Relaxed: it only guides to a shard, whose lock orders the rest.
  alignas(kCacheLine) std::atomic<std::uint64_t> vacant_{0};
  std::array<Shard, kShards> shards_{};
};

}  // namespace bobbin::detail
