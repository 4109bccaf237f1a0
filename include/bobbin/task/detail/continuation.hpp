#pragma once

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {

/// What a thread goes on to do once something has happened, such as a stage once its source has settled.
class Continuation : Immovable {
 public:
  /// Returns what is to be done next, or null. Returning it, instead of calling it, keeps a chain off the stack.
  [[nodiscard]] virtual Continuation* resume() noexcept = 0;

  Continuation* next_deferred = nullptr;  // for a ContinuationQueue

 protected:
  Continuation() noexcept = default;
  ~Continuation() = default;
};

}  // namespace bobbin::detail
