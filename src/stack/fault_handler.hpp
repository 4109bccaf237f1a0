#pragma once

#include <cstddef>
#include <memory>

namespace bobbin::detail {

/// Called in the signal handler, to print what is known of a fault at `address`. Returns true if the access might
/// succeed when it is retried, in which case the handler raises the signal itself.
using FaultExplainer = bool (*)(const void* address) noexcept;

/// Installs a SIGSEGV handler that calls `explain` for each fault, and then passes every SIGSEGV to the previous
/// handler. Only the first call does anything.
void handle_faults(FaultExplainer explain) noexcept;

/// An alternate signal stack, since the handler cannot run on a stack that has overflowed.
class SignalStack {
 public:
  SignalStack();

  /// Installs it for the calling platform thread, unless that has one already, as under AddressSanitizer.
  void install() noexcept;
  void uninstall() const noexcept;

 private:
  std::unique_ptr<std::byte[]> memory_;
  bool is_installed_ = false;
};

}  // namespace bobbin::detail
