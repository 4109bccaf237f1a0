#include "soak/report.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>

#include <bobbin/diag/thread_dump.hpp>

#include "soak/faults/injector.hpp"

namespace bobbin::soak {
namespace {

constinit std::atomic<bool> has_given_up{false};

void print_counts(std::optional<Violation> violation) {
  for (std::uint8_t fault = 0; fault < kFaults; ++fault) {
    std::cout << "injected " << kFaultNames[fault] << ": " << injection_count(static_cast<Fault>(fault)) << '\n';
  }
  std::cout << "operations: " << operations_done << "\njobs: " << jobs_ended
            << "\njobs lost: " << (violation == Violation::kLostJob) << "\nhangs: " << (violation == Violation::kHang)
            << "\nwrong outcomes: " << (violation == Violation::kWrongOutcome) << '\n';
}

void print_stack(int signal) {
  std::array<void*, 64> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

}  // namespace

void renew_alarm() noexcept {
  if (!has_given_up) alarm(120);
}

void print_stack_at_crash() {
  void* frame = nullptr;
  backtrace(&frame, 1);  // the first call loads the unwinder, which is not safe in a signal handler
  for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGILL, SIGSEGV}) {
    static_cast<void>(std::signal(signal, print_stack));
  }
}

void give_up(Violation violation, const char* scenario, const char* detail) noexcept {
  while (has_given_up.exchange(true)) pause();  // only the first violation is reported
  end_faults();
  std::cout << "in " << scenario << ": " << detail << '\n';
  print_counts(violation);
  std::cout << "FAILED\n" << std::flush;
  alarm(60);  // the dump may hang for the same reason as the load
  std::cerr << thread_dump();
  std::_Exit(EXIT_FAILURE);
}

bool print_report(const Footprint& growth) {
  const bool has_passed = growth == Footprint{};
  print_counts(std::nullopt);
  std::cout << "growth of heap bytes: " << growth.heap_bytes << "\ngrowth of mapped bytes: " << growth.mapped_bytes
            << "\ngrowth of descriptors: " << growth.descriptors << (has_passed ? "\npassed\n" : "\nFAILED\n");
  return has_passed;
}

}  // namespace bobbin::soak
