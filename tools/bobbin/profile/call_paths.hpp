#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "diag/profile/profile_data.hpp"

namespace bobbin::tool {

/// A profile's rows as a viewer draws them. A thread that does not run gets one more frame, such as "[waiting for a
/// mutex]". For a lock, the stack of its holder follows, as if the waiter had called it.
class CallPaths {
 public:
  explicit CallPaths(const detail::ProfileData& data);

  /// Those of the profile, escaped for a terminal, and then the ones in brackets.
  [[nodiscard]] const std::vector<detail::ProfileFrame>& frames() const noexcept { return frames_; }
  [[nodiscard]] bool is_in_brackets(std::size_t frame) const noexcept { return frame >= data_.frames.size(); }

  /// Indices of frames(), innermost first.
  [[nodiscard]] std::vector<std::uint64_t> path_of(const detail::ProfileRow& row);

 private:
  [[nodiscard]] std::uint64_t frame_in_brackets(const std::string& text);

  const detail::ProfileData& data_;
  std::vector<detail::ProfileFrame> frames_;
  std::map<std::string, std::uint64_t> in_brackets_;
};

}  // namespace bobbin::tool
