#pragma once

#include <array>
#include <cstddef>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"
#include "base/platform_locals.hpp"

namespace bobbin::detail {

/// The live objects of one type, for diagnostics to visit. They may come and go at a high rate, so each platform thread
/// adds to a shard of its own. Thread-safe. Declare it constinit.
template <class T>
class Registry {
  struct Shard;

 public:
  /// An object's link in the registry. Calls for one entry do not overlap.
  class Entry : public ListNode<Entry> {
    friend Registry;

    T* object_ = nullptr;
    Shard* shard_ = nullptr;
  };

  /// Does nothing if `entry` is listed.
  void add(Entry& entry, T& object) noexcept {
    if (entry.shard_ != nullptr) return;
    Shard& shard = shards_[platform_locals().number % kShards];
    entry.object_ = &object;
    entry.shard_ = &shard;
    const LockGuard guard(shard.lock);
    shard.entries.push_back(entry);
  }

  /// Waits for a visit to end. Does nothing unless `entry` is listed.
  void remove(Entry& entry) noexcept {
    Shard* shard = std::exchange(entry.shard_, nullptr);
    if (shard == nullptr) return;
    const LockGuard guard(shard->lock);
    shard->entries.remove(entry);
  }

  /// `visit` runs under a lock that keeps the object listed.
  void for_each(FunctionRef<void(T&)> visit) {
    for (Shard& shard : shards_) {
      const LockGuard guard(shard.lock);
      for (const Entry& entry : shard.entries) visit(*entry.object_);
    }
  }

 private:
  static constexpr std::size_t kShards = 64;

  struct alignas(kCacheLine) Shard {
    Lock lock;
    IntrusiveList<Entry> entries BOBBIN_GUARDED_BY(lock);
  };

  std::array<Shard, kShards> shards_{};
};

}  // namespace bobbin::detail
