#include "whole_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "base/terminal.hpp"

namespace bobbin::tool {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_to_write(const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path);
}

/// Writes `contents` and closes `file`. Returns 0, or the first error.
int fill_and_close(std::FILE* file, std::string_view contents) {
  const bool is_written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size() &&
                          std::fflush(file) == 0 && (fsync(fileno(file)) == 0 || errno == EINVAL);
  const int error = is_written ? 0 : errno;
  return std::fclose(file) != 0 && is_written ? errno : error;
}

}  // namespace

void check_output_path(const std::string& path, const std::string& input) {
  if (path.empty()) throw std::invalid_argument("the name of the output file is empty");
  std::error_code unreadable;
  if (fs::equivalent(path, input, unreadable)) throw std::invalid_argument("will not write over the input, " + path);
  const fs::file_status status = fs::status(path, unreadable);
  if (fs::is_directory(status)) refuse_to_write(path, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse_to_write(path, errno);
  if (fs::is_other(status)) return;
  if (access(fs::weakly_canonical(fs::absolute(path)).parent_path().c_str(), W_OK) != 0) refuse_to_write(path, errno);
}

void check_new_output_path(const std::string& path, bool overwrite) {
  check_output_path(path, {});
  if (!overwrite && fs::is_regular_file(path))
    throw std::runtime_error(detail::in_quotes(path) + " exists; --overwrite replaces it");
}

void write_whole_file(const std::string& path, std::string_view contents) {
  struct stat before{};
  const bool exists = stat(path.c_str(), &before) == 0;
  if (exists && !S_ISREG(before.st_mode)) {
    std::FILE* file = std::fopen(path.c_str(), "we");
    if (const int error = file != nullptr ? fill_and_close(file, contents) : errno) refuse_to_write(path, error);
    return;
  }

  const std::string target = fs::weakly_canonical(path);
  const std::string draft = target + ".draft-" + std::to_string(getpid());
  std::FILE* file = std::fopen(draft.c_str(), "wxe");
  if (file == nullptr) refuse_to_write(path, errno);
  if (exists) fchmod(fileno(file), before.st_mode & ACCESSPERMS);
  int error = fill_and_close(file, contents);
  if (error == 0 && std::rename(draft.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) {
    unlink(draft.c_str());
    refuse_to_write(path, error);
  }
}

}  // namespace bobbin::tool
