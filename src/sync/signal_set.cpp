#include "sync/signal_set.hpp"

#include <stdexcept>

#include <fmt/format.h>

namespace bobbin::detail {
namespace {

const char* why_unusable(int signal) noexcept {
  if (signal == SIGKILL || signal == SIGSTOP) return "it cannot be caught";
  if (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL) return "it reports a fault";
  if (signal < 1 || signal > kLastSignal) return "there is no such signal";
  return signal > SIGSYS && signal < SIGRTMIN ? "the C library reserves it" : nullptr;
}

}  // namespace

SignalSet checked_set(std::initializer_list<int> signals) {
  if (signals.size() == 0) throw std::invalid_argument("cannot wait for an empty list of signals");
  SignalSet set = 0;
  for (const int signal : signals) {
    if (const char* reason = why_unusable(signal)) {
      throw std::invalid_argument(fmt::format("cannot wait for signal {}: {}", signal, reason));
    }
    set |= bit_of(signal);
  }
  return set;
}

}  // namespace bobbin::detail
