#pragma once

namespace bobbin::detail {

/// A function to run when a platform thread ends, after the destructors of its `thread_local` variables, which may
/// still use bobbin. Declare it `constinit thread_local`. It does not run when the process exits.
class ThreadExitHook {
 public:
  constexpr explicit ThreadExitHook(void (*function)() noexcept) noexcept : function_(function) {}

  /// Has the function run once. Arming it again from a hook makes it run again.
  void arm() noexcept {
    if (!armed_) enlist();
  }

 private:
  void enlist() noexcept;
  static void run_all(void* /*unused*/) noexcept;

  void (*function_)() noexcept;
  ThreadExitHook* next_ = nullptr;
  bool armed_ = false;
};

}  // namespace bobbin::detail
