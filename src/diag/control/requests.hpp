#pragma once

#include <string>
#include <string_view>

namespace bobbin::detail {

/// The reply to one line from the control socket. Throws std::invalid_argument for a request that makes no sense.
[[nodiscard]] std::string answer_request(std::string_view request);

}  // namespace bobbin::detail
