#include "profile/call_paths.hpp"

#include "printable.hpp"

namespace bobbin::tool {

CallPaths::CallPaths(const detail::ProfileData& data) : data_(data) {
  for (const detail::ProfileFrame& frame : data.frames) {
    frames_.push_back({printable(frame.function), printable(frame.place), frame.is_in_runtime});
  }
}

std::vector<std::uint64_t> CallPaths::path_of(const detail::ProfileRow& row) {
  std::vector<std::uint64_t> path;
  if (!row.holder_state.empty()) {
    path = data_.stacks[row.holder_stack];
    path.push_back(frame_in_brackets("its holder is " + row.holder_state));
  }
  if (row.state != detail::kRunningState) path.push_back(frame_in_brackets(row.state));
  const std::vector<std::uint64_t>& stack = data_.stacks[row.stack];
  path.insert(path.end(), stack.begin(), stack.end());
  if (stack.empty()) path.push_back(frame_in_brackets("no stack"));
  return path;
}

std::uint64_t CallPaths::frame_in_brackets(const std::string& text) {
  const auto [known, is_new] = in_brackets_.try_emplace(text, frames_.size());
  if (is_new) frames_.push_back({.function = '[' + printable(text) + ']'});
  return known->second;
}

}  // namespace bobbin::tool
