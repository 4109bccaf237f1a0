#pragma once

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin {

/// While it lives, a virtual thread keeps its carrier: a wait blocks the carrier, and no other virtual thread runs
/// there. For code that relies on what belongs to the kernel's thread, such as gettid(). A spare replaces the carrier
/// meanwhile, so a pinned wait costs a platform thread. Guards nest, and do nothing on a platform thread.
class PinGuard : detail::Immovable {
 public:
  [[nodiscard]] PinGuard() noexcept;
  ~PinGuard();
};

}  // namespace bobbin
