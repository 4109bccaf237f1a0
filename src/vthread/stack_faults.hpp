#pragma once

#include <cstddef>
#include <memory>

namespace bobbin::detail {

/// From now on, a fault in the guard of the running virtual thread, or in the stack of a compact one, prints which
/// thread's it is. That fault and every other then go to whatever handled SIGSEGV before.
void report_stack_faults() noexcept;

/// Room for the handler, which cannot run on the stack that has overflowed.
class SignalStack {
 public:
  SignalStack();

  /// For the calling platform thread, unless that has one already, as under AddressSanitizer.
  void install() noexcept;
  void uninstall() const noexcept;

 private:
  std::unique_ptr<std::byte[]> memory_;
  bool is_installed_ = false;
};

}  // namespace bobbin::detail
