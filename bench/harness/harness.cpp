#include "harness/harness.hpp"

#include <sysexits.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <ranges>
#include <string>

namespace bench {

void answer_runs(const std::function<Checksum()>& run) {
  std::cout << "ready\n" << std::flush;
  for (std::string request; std::getline(std::cin, request);) {
    const auto start = std::chrono::steady_clock::now();
    const Checksum checksum = run();
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
    std::cout << elapsed.count() << ' ' << checksum << '\n' << std::flush;
  }
  std::_Exit(EXIT_SUCCESS);
}

int run_named_workload(int argc, char** argv, const std::vector<Workloads>& tables) {
  auto workloads = tables | std::views::join;
  if (argc != 2 && argc != 3) {
    std::cerr << "usage: " << argv[0] << " WORKLOAD [VARIANT]\nEach line of input asks for one run. The workloads:\n";
    for (const Workload& workload : workloads) std::cerr << "  " << workload.name << ' ' << workload.variant << '\n';
    return EX_USAGE;
  }

  const std::string_view name = argv[1];
  const std::string_view variant = argc == 3 ? argv[2] : "";
  for (const Workload& workload : workloads) {
    if (workload.name == name && workload.variant == variant) {
      workload.main();
      return EXIT_SUCCESS;
    }
  }
  std::cerr << argv[0] << ": no workload " << name << ' ' << variant << '\n';
  return EX_UNAVAILABLE;
}

}  // namespace bench
