#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "load_profile/profile.hpp"

namespace bobbin::tool {

/// Finds the rows that JMeter writes for the parts of a request, such as its redirects and embedded resources.
///
/// No column marks them. The parts of "Home" are labelled "Home-0", "Home-1" and so on, and theirs "Home-0-0". A
/// sampler may have such a name too, so a row is a part only if it starts during a "Home" of its own thread, and that
/// thread has a "Home-0". Threads interleave and people sort files, so this is decided at the end and not by the order
/// of rows.
class SubResults {
 public:
  /// Records the next request. Give `elapsed` for all or for none: it is needed if `service` is something else.
  void note(std::string_view label, std::string_view thread, std::optional<Nanoseconds> elapsed);

  /// Removes the parts from `requests`, which are those noted, in order. Returns how many there were.
  std::size_t remove_from(std::vector<Request>& requests) const;

 private:
  using Key = std::size_t;  // A hash of a thread and a label, which takes less memory than they do.

  struct Numbered {
    std::size_t index;
    Key parent;
  };

  std::deque<Key> keys_;
  std::deque<Nanoseconds> elapsed_;
  std::deque<Numbered> numbered_;
  std::unordered_set<Key> parents_;  // Those that have a part number 0.
};

}  // namespace bobbin::tool
