#pragma once

// Drives one library from hundreds of virtual threads, first on one carrier and then on several. Half of the calls have
// a time limit, which passes at a random moment. The threads are short-lived, so each soon runs on another's old block.

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace conformance {

inline constexpr int kThreads = 200;

struct Call {
  std::string token;  // no other call has it
  int copies = 1;
  int place = 0;  // no other call has it meanwhile, so it can stand for a connection of a pool
  std::chrono::microseconds delay{};
  unsigned choice = 0;  // random, for choosing what to do
  bool is_first_of_thread = false;

  /// `copies` times the token.
  [[nodiscard]] std::string text() const;

  /// Parks for `delay`, or yields if that is zero. Throws Cancelled once the time limit has passed.
  void pause() const;
};

/// What is done with a library. One is made for each number of carriers, on a virtual thread of that scheduler.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  /// Uses the library and checks what it gives. Any exception but the time limit's fails the test.
  virtual void perform(const Call& call) = 0;

  /// Checks what the calls have left behind, once they have all ended.
  virtual void finish() {}
};

struct Options {
  std::string library{};  // with its version
  int places = kThreads;
  int max_copies = 8;
  std::chrono::microseconds max_delay{2000};
  bool expects_resets = false;  // whether some time limit has to reset a connection under the library
};

/// Prints what happened, and returns the program's exit status. It is a failure if any call or finish() threw, if no
/// call timed out, or if none succeeded. BOBBIN_TEST_SECONDS sets how long the library is driven.
[[nodiscard]] int run(const Options& options, const std::function<std::unique_ptr<Workload>()>& make_workload);

template <class Kind>
[[nodiscard]] int run(const Options& options) {
  return run(options, [] { return std::unique_ptr<Workload>(new Kind); });
}

/// Both throw std::runtime_error. After a reset the library may give anything, and with_timeout() hides the exception.
void check(bool holds, std::string_view claim);
void check_equal(std::string_view actual, std::string_view expected);

}  // namespace conformance
