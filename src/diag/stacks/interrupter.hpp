#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include <bobbin/base/detail/lock.hpp>

#include "diag/stacks/sample_timers.hpp"
#include "diag/stacks/stack_image.hpp"

namespace bobbin::detail {

/// Has some running platform threads copy their stacks, once each. Constructing a second blocks until the first is
/// gone.
class Interrupter final : SampleTimers::Receiver {
 public:
  explicit Interrupter(const std::vector<pid_t>& threads);

  /// Nothing until the thread at `index` has run for a tick of the kernel's clock.
  [[nodiscard]] std::optional<StackImage> answer_of(std::size_t index) const;

 private:
  struct Request {
    pid_t thread = 0;
    InterruptedStack stack;  // the handler writes it, and then releases `is_answered`
    std::atomic<bool> is_answered{false};
  };

  static std::vector<Request> requests_for(const std::vector<pid_t>& threads);
  void on_sample(const Registers& registers, unsigned expiries) noexcept override;

  LockGuard only_one_;
  std::vector<Request> requests_;
  SampleTimers timers_{*this};
};

}  // namespace bobbin::detail
