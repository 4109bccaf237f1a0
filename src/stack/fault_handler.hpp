#pragma once

#include <cstddef>
#include <memory>

namespace bobbin::detail {

/// Prints what it knows of a fault at `address`, in a signal handler. Returns true if the access may well succeed when
/// it is tried again.
using FaultExplainer = bool (*)(const void* address) noexcept;

/// From now on, `explain` sees each SIGSEGV that a fault raises. That and every other then go to whatever handled them
/// before. Only the first call does anything.
void handle_faults(FaultExplainer explain) noexcept;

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
