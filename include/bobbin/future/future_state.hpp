#pragma once

namespace bobbin {

/// A future is pending until it settles, also while its task is queued or running. The first outcome is final.
enum class FutureState { kPending, kSucceeded, kFailed, kCancelled };

}  // namespace bobbin
