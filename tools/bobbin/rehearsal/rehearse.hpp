#pragma once

#include <optional>
#include <string>

namespace bobbin::tool {

/// The flags of `bobbin rehearse`, as typed.
struct RehearseOptions {
  using Flag = std::optional<std::string>;

  std::string profile{};
  Flag time_column{}, duration_column{}, end_column{}, time_unit{}, duration_unit{}, decimal_mark{}, date_order{};

  Flag executor{}, name{}, threads{}, max_threads{}, max_concurrency{}, queue{}, keep_alive{}, max_queue_delay{};
  Flag policy{}, block_timeout{}, callers{};
  bool grow_first = false;

  Flag speed{}, drain{}, outage_at{}, outage_for{}, outage_mode{}, timeout{};

  Flag max_p99{}, max_wait{}, max_rejected{}, max_failed{};

  Flag html{};
  bool json = false;
  bool dry_run = false;
  bool no_progress = false;
};

/// Replays a profile against an executor, prints the report, and returns pass or fail as an exit status. Whatever is
/// wrong with the flags, the profile or the output's path throws before the replay starts.
int run_rehearse(const RehearseOptions& options);

}  // namespace bobbin::tool
