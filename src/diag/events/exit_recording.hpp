#pragma once

namespace bobbin::detail {

/// If BOBBIN_RECORD names a file, has a recording written there when the process exits. Only the first call that
/// returns does anything. Throws std::invalid_argument if the file cannot be written, or for a bad
/// BOBBIN_RECORD_EVENTS.
void record_until_exit();

}  // namespace bobbin::detail
