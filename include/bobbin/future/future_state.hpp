#pragma once

namespace bobbin {

/// Where a future stands. It is pending also while its task is queued or running. The first outcome is final.
enum class FutureState { kPending, kSucceeded, kFailed, kCancelled };

}  // namespace bobbin
