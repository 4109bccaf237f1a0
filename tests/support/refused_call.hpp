#pragma once

#include <cstdint>
#include <optional>

namespace bobbin::test {

/// From now on a system call fails with `error`, always or only with that third argument. It holds for the calling
/// platform thread, and for the threads and programs that it starts. False if the machine has no seccomp filters.
[[nodiscard]] bool refuse_call(std::uint32_t call, std::uint32_t error,
                               std::optional<std::uint32_t> third_argument = std::nullopt);

}  // namespace bobbin::test
