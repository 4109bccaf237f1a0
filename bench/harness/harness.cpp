#include "harness/harness.hpp"

#include <sysexits.h>

#include <charconv>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <ranges>
#include <string>

namespace bench {
namespace {

// The driver has callgrind dump its counts on entry to this function.
[[gnu::noinline]] void print_answer(std::chrono::nanoseconds elapsed, const Answer& answer) {
  std::cout << elapsed.count() << ' ' << answer.checksum;
  for (const std::int64_t figure : answer.figures) std::cout << ' ' << figure;
  std::cout << '\n' << std::flush;
}

}  // namespace

void answer_runs(const std::function<Checksum()>& run) {
  answer_requests([&](int) { return Answer{run()}; });
}

void answer_requests(const std::function<Answer(int size)>& run, int port) {
  std::cout << "ready" << (port != 0 ? ' ' + std::to_string(port) : "") << '\n' << std::flush;
  for (std::string request; std::getline(std::cin, request);) {
    int size = 0;
    std::from_chars(request.data(), request.data() + request.size(), size);
    const auto start = std::chrono::steady_clock::now();
    const Answer answer = run(size);
    print_answer(std::chrono::steady_clock::now() - start, answer);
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
