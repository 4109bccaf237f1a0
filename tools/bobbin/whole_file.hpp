#pragma once

#include <string>
#include <string_view>

namespace bobbin::tool {

/// Throws if write_whole_file(path) is bound to fail, or would replace the file `input`. For use before a long job.
void check_output_path(const std::string& path, const std::string& input);

/// The same for a result that cannot be had again, so an earlier one is replaced only if `overwrite` says so.
void check_new_output_path(const std::string& path, bool overwrite);

/// Leaves at `path` either all of `contents` or what was there before. A link is followed, and a pipe or a device is
/// written in place. Throws std::system_error, naming `path`.
void write_whole_file(const std::string& path, std::string_view contents);

}  // namespace bobbin::tool
