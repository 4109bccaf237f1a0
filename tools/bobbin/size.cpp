#include "size.hpp"

#include <cmath>
#include <stdexcept>

#include <fmt/format.h>

#include <bobbin/base/limits.hpp>

#include "exit_status.hpp"
#include "quantities.hpp"

namespace bobbin::tool {
namespace {

using FractionalSeconds = std::chrono::duration<double>;

// With random arrivals the wait for a worker grows as 1 / (1 - busy share), which is steep beyond this.
constexpr double kTargetUtilisation = 0.8;

// Keeps the rounding error of 8 / (1 - 0.9) from costing a thread.
constexpr double kRoundingError = 1e-11;

std::size_t round_up(double workers) { return static_cast<std::size_t>(std::ceil(workers * (1 - kRoundingError))); }

void print_headroom_for(double busy_workers) {
  fmt::print("Headroom: add 25%, for {} in all, so that they are at most 80% busy and a burst can drain.\n",
             format_count(round_up(busy_workers / kTargetUtilisation), "worker"));
}

void print_workers(double rate, FractionalSeconds latency) {
  const double busy = rate * latency.count();
  fmt::print("{}\n", format_count(round_up(busy), "worker"));
  fmt::print("By Little's law: {} requests/s x {} each.\n", format_number(rate), format_length(latency));
  print_headroom_for(busy);
}

void print_rate(std::size_t workers, FractionalSeconds latency) {
  const double rate = static_cast<double>(workers) / latency.count();
  fmt::print("{} requests/s\n", format_number(rate));
  fmt::print("By Little's law: {} / {} each.\n", format_count(workers, "worker"), format_length(latency));
  fmt::print("Headroom: plan for {} requests/s, so that they are 80% busy and a burst can drain.\n",
             format_number(rate * kTargetUtilisation));
}

void print_latency(std::size_t workers, double rate) {
  const FractionalSeconds latency(static_cast<double>(workers) / rate);
  fmt::print("{} for each request\n", format_length(latency));
  fmt::print("By Little's law: {} / {} requests/s.\n", format_count(workers, "worker"), format_number(rate));
  fmt::print("Headroom: keep the mean under {}, so that they are 80% busy and a burst can drain.\n",
             format_length(latency * kTargetUtilisation));
}

int check_workers(std::size_t workers, double rate, FractionalSeconds latency) {
  const double busy = rate * latency.count();
  const double share = busy / static_cast<double>(workers);
  const bool is_enough = round_up(busy) <= workers;
  if (is_enough) {
    fmt::print("Enough: {} busy\n", format_share(share));
  } else {
    fmt::print("Too few: the queue grows by {} requests/s\n", format_number(rate - (rate / share)));
  }
  fmt::print("By Little's law: {} requests/s x {} each occupy {} of {}.\n", format_number(rate), format_length(latency),
             format_number(busy), format_count(workers, "worker"));
  if (round_up(busy / kTargetUtilisation) > workers) print_headroom_for(busy);
  return is_enough ? kExitSuccess : kExitCheckFailed;
}

void print_threads(std::size_t cores, double wait) {
  if (wait > 0.999999) {
    throw std::invalid_argument(
        "--wait leaves no time on a core, so the cores set no limit: use --rate and --latency instead");
  }
  const double threads = static_cast<double>(cores) / (1 - wait);
  fmt::print("{}\n", format_count(round_up(threads), "thread"));
  fmt::print("To keep the cores busy: {} / (1 - {:g}% waiting).\n", format_count(cores, "core"), wait * 100);
  if (wait == 0) {
    fmt::print("Headroom: add 1 thread, to fill in during a page fault. More would only take turns.\n");
  } else {
    fmt::print("Headroom: add 25%, for {} in all, so that the cores stay busy when waits run long.\n",
               format_count(round_up(threads / kTargetUtilisation), "thread"));
  }
}

}  // namespace

int run_size(const SizeOptions& options) {
  const int given = (options.rate ? 1 : 0) + (options.latency ? 1 : 0) + (options.workers ? 1 : 0);
  if (options.cores || options.wait) {
    if (given > 0) throw std::invalid_argument("--cores and --wait do not go with --rate, --latency or --workers");
    if (!options.wait) throw std::invalid_argument("--cores needs --wait, the share of a task's time spent waiting");
    print_threads(options.cores ? parse_count("--cores", *options.cores, 1, 1'000'000) : usable_cpus(),
                  parse_share("--wait", *options.wait));
    return kExitSuccess;
  }
  if (given < 2)
    throw std::invalid_argument("size needs two of --rate, --latency and --workers, or --cores and --wait");

  const double rate = options.rate ? parse_rate("--rate", *options.rate) : 0;
  const Nanoseconds latency = options.latency ? parse_positive_length("--latency", *options.latency) : Nanoseconds{};
  const std::size_t workers = options.workers ? parse_count("--workers", *options.workers, 1) : 0;
  if (given == 3) return check_workers(workers, rate, latency);
  if (!options.workers) print_workers(rate, latency);
  if (!options.rate) print_rate(workers, latency);
  if (!options.latency) print_latency(workers, rate);
  return kExitSuccess;
}

}  // namespace bobbin::tool
