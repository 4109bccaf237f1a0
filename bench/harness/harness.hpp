// The C++ programs' end of the driver's protocol, which bench/driver/process.py describes.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace bench {

using Checksum = std::int64_t;

inline constexpr int kThousand = 1'000;
inline constexpr int kMillion = 1'000'000;

struct Workload {
  std::string_view name;
  void (*main)();  // Sets up, then calls answer_runs() or serves for ever.
  std::string_view variant{};
};
using Workloads = std::vector<Workload>;

/// Says that the program is ready, then times one call of `run` for each request of the driver. Ends the process
/// when the driver hangs up, so that sleeping threads and idle workers need no teardown.
[[noreturn]] void answer_runs(const std::function<Checksum()>& run);

struct Answer {
  Checksum checksum = 0;
  std::vector<std::int64_t> figures{};  // what only the program can measure
};

/// answer_runs() in full: `run` is given the size that the request names, and a server says on which port it listens.
[[noreturn]] void answer_requests(const std::function<Answer(int size)>& run, int port = 0);

/// The whole of main(): runs the workload that the command line names, from whichever table has it.
int run_named_workload(int argc, char** argv, const std::vector<Workloads>& tables);

}  // namespace bench
