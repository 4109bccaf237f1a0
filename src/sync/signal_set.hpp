#pragma once

#include <csignal>
#include <cstdint>
#include <initializer_list>

namespace bobbin::detail {

using SignalSet = std::uint64_t;  // as the kernel has it
inline constexpr int kLastSignal = 64;

constexpr SignalSet bit_of(int signal) noexcept { return SignalSet{1} << static_cast<unsigned>(signal - 1); }

/// Throws std::invalid_argument if the list is empty or names a signal that cannot be waited for.
[[nodiscard]] SignalSet checked_set(std::initializer_list<int> signals);

}  // namespace bobbin::detail
