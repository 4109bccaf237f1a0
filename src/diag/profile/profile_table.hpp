#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "diag/dump/snapshot.hpp"
#include "diag/profile/profile_data.hpp"
#include "diag/stacks/stack_table.hpp"

namespace bobbin::detail {

/// Adds up the samples of a profile, in bounded memory.
class ProfileTable {
 public:
  static constexpr std::size_t kMostStacks = 20'000;
  static constexpr std::size_t kMostRows = 50'000;

  /// The table that the samples' stack numbers refer to.
  [[nodiscard]] StackTable& stacks() noexcept { return stacks_; }

  /// `holder` is the holder of the lock that `thread` waits for, or null.
  void add(const ThreadSnapshot& thread, std::chrono::nanoseconds time, const ThreadSnapshot* holder = nullptr);

  /// The frames, stacks and rows. It leaves out bobbin's own threads, workers and connections while they idle.
  [[nodiscard]] ProfileData symbolise();

 private:
  struct Key {
    std::size_t stack = 0;
    ThreadState state{};
    WaitReason reason{};
    bool waits_for_lock = false;
    std::uintptr_t executor = 0;
    std::string thread_name{};
    std::uintptr_t lock = 0;
    std::string holder_state{};
    std::size_t holder_stack = 0;

    auto operator<=>(const Key&) const = default;
  };

  [[nodiscard]] static bool is_idle(const Key& key, const ProfileData& data, std::uint64_t stack);

  StackTable stacks_{kMostStacks};
  std::map<Key, ProfileRow> rows_;  // their stacks are numbered by symbolise()
  bool is_truncated_ = false;
};

}  // namespace bobbin::detail
