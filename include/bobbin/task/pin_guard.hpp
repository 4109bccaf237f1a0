#pragma once

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin {

/// While it lives, a virtual thread keeps its carrier: a wait blocks the carrier, and no other virtual thread runs
/// there. For code that holds a plain `thread_local` or a std::mutex across a wait. It holds up every thread that lives
/// on that carrier, so never wait for one of those while pinned. Guards nest, and do nothing on a platform thread.
class PinGuard : detail::Immovable {
 public:
  [[nodiscard]] PinGuard() noexcept;
  ~PinGuard();
};

}  // namespace bobbin
