#pragma once

#include <span>

#include "hooks/descriptor_call.hpp"

namespace bobbin::detail {

/// preadv2()'s offset for the file's own position.
inline constexpr off_t kOwnPosition = -1;

/// The blocking form of readv() or writev(), on any kind of file.
[[nodiscard]] long transfer(DescriptorCall& call, std::span<const iovec> buffers) noexcept;

/// The same for preadv() and pwritev(). `offset` is not negative.
[[nodiscard]] long transfer_at(DescriptorCall& call, std::span<const iovec> buffers, off_t offset) noexcept;

}  // namespace bobbin::detail
