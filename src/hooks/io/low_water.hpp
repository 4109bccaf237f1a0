#pragma once

#include <atomic>

namespace bobbin::detail {

// Relaxed: a receive that has to respect a mark is ordered after the call that set it by the program.
inline constinit std::atomic<bool> has_set_low_water_mark{false};

/// Whether any socket may have an SO_RCVLOWAT. Until the program has set one, a short receive need not ask the
/// kernel.
inline bool may_have_low_water_mark() noexcept { return has_set_low_water_mark.load(std::memory_order_relaxed); }

}  // namespace bobbin::detail
