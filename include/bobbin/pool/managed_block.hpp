#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin {
namespace detail {

class StealingWorker;

/// While it lives, the calling worker, if the caller is one, counts as blocked.
class [[nodiscard]] ManagedBlock : Immovable {
 public:
  ManagedBlock();
  ~ManagedBlock();

 private:
  StealingWorker* worker_;  // null unless this is the outermost on a worker
};

}  // namespace detail

/// Calls `body`, which is expected to block, and returns what it returns. On a worker of a WorkStealingPool, another
/// worker takes over meanwhile: an idle one, or a spare that is started once there is work for it. On any other thread
/// this only calls `body`. Calls nest.
/// Throws Rejected, without calling `body`, if it would block the last thread of a pool with OnSaturation::kReject.
template <class F>
std::invoke_result_t<F> managed_block(F&& body) {
  const detail::ManagedBlock block;
  return std::invoke(std::forward<F>(body));
}

}  // namespace bobbin
