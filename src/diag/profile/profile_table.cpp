#include "diag/profile/profile_table.hpp"

#include <algorithm>
#include <utility>

#include "diag/dump/lock_holders.hpp"
#include "diag/wording.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

// Gives the frames and stacks of a ProfileData their numbers. Stacks that differ only within a line become one.
class StackNumbers {
 public:
  StackNumbers(StackTable& table, ProfileData& data) noexcept : table_(table), data_(data) {}

  std::uint64_t of(std::size_t stack, bool is_running) {
    const auto [known, is_new] = by_table_.try_emplace({stack, is_running});
    if (!is_new) return known->second;
    const SourceStack frames = table_.symbolise(stack);
    std::vector<std::uint64_t> numbers;
    for (const SourceFrame& frame : is_running ? frames : without_wait_internals(frames))
      numbers.push_back(number_of(frame));
    const auto [same, is_unique] = by_frames_.try_emplace(numbers, data_.stacks.size());
    if (is_unique) data_.stacks.push_back(std::move(numbers));
    return known->second = same->second;
  }

 private:
  std::uint64_t number_of(const SourceFrame& frame) {
    const auto [known, is_new] = frames_.try_emplace({frame.function, frame.place}, data_.frames.size());
    if (is_new) data_.frames.push_back({frame.function, frame.place, frame.is_in_runtime});
    return known->second;
  }

  StackTable& table_;
  ProfileData& data_;
  std::map<std::pair<std::size_t, bool>, std::uint64_t> by_table_;
  std::map<std::vector<std::uint64_t>, std::uint64_t> by_frames_;
  std::map<std::pair<std::string, std::string>, std::uint64_t> frames_;
};

}  // namespace

// Past the limit on rows, thread names are dropped first, since each request may have its own.
void ProfileTable::add(const ThreadSnapshot& thread, std::chrono::nanoseconds time, const ThreadSnapshot* holder) {
  const bool waits = thread.state == ThreadState::kWaiting || thread.state == ThreadState::kBlocked;
  const bool waits_for_lock = waits && is_for_lock(thread.wait);
  Key key{.stack = thread.stack,
          .state = thread.state,
          .reason = waits ? thread.wait.reason : WaitReason::kNone,
          .waits_for_lock = waits_for_lock,
          .executor = reinterpret_cast<std::uintptr_t>(thread.executor),
          .thread_name = thread.name.substr(0, kLongestPublishedName),
          .lock = waits_for_lock ? reinterpret_cast<std::uintptr_t>(thread.wait.object) : 0,
          .holder_state = holder != nullptr ? activity_of(*holder, Detail::kPlaceOnly) : "",
          .holder_stack = holder != nullptr ? holder->stack : 0};
  if (rows_.size() >= kMostRows && !rows_.contains(key)) {
    is_truncated_ = true;
    key.thread_name.clear();
    if (rows_.size() >= 2 * kMostRows && !rows_.contains(key))
      key = {.state = key.state, .reason = key.reason, .waits_for_lock = waits_for_lock};
  }
  const auto [entry, is_new] = rows_.try_emplace(key);
  ProfileRow& row = entry->second;
  if (is_new) {
    row = {.state = activity_of(thread, Detail::kPlaceOnly),
           .executor = key.executor != 0 ? thread.executor : "",
           .thread_name = key.thread_name,
           .lock = key.lock != 0 ? awaited_by(thread) : "",
           .holder_state = key.holder_state};
  }
  ++row.samples;
  row.seconds += std::chrono::duration<double>(time).count();
  if (holder == nullptr || key.holder_state.empty()) return;
  row.holder_id = holder->id;
  row.holder_name = holder->name.substr(0, kLongestPublishedName);
}

// A waiting thread with no frame of the program's is one of bobbin's own, or a server's that waits for a client.
bool ProfileTable::is_idle(const Key& key, const ProfileData& data, std::uint64_t stack) {
  const bool is_in_kernel = key.state == ThreadState::kBlocked && !key.waits_for_lock;
  const bool has_nothing_to_do =
      key.stack != 0 && (key.reason == WaitReason::kReadable || key.reason == WaitReason::kSleep);
  return (is_in_kernel || has_nothing_to_do) &&
         std::ranges::all_of(data.stacks[stack], [&](std::uint64_t frame) { return data.frames[frame].is_in_runtime; });
}

ProfileData ProfileTable::symbolise() {
  ProfileData data{.is_truncated = is_truncated_ || stacks_.is_full()};
  StackNumbers numbers(stacks_, data);
  for (auto& [key, row] : rows_) {
    row.stack = numbers.of(key.stack, key.state == ThreadState::kRunning);
    row.holder_stack = numbers.of(key.holder_stack, key.holder_state == kRunningState);
    if (!is_idle(key, data, row.stack)) data.rows.push_back(std::move(row));
  }
  return data;
}

}  // namespace bobbin::detail
