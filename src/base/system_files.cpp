#include "base/system_files.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "base/failure.hpp"
#include "base/owned_descriptor.hpp"

namespace bobbin::detail {

std::string read_system_file(const std::string& path) {
  const long opened = system_call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) return {};
  const OwnedDescriptor file(opened, path);
  std::string text;
  std::array<char, 2048> chunk{};
  for (long size = 0; (size = system_call(SYS_read, file.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return text;
}

void write_all(int descriptor, std::string_view text, std::string_view action) {
  while (!text.empty()) {
    const long size = system_call(SYS_write, descriptor, text.data(), text.size());
    if (size < 0 && size != -EINTR) throw_system_error(error_of(size), action);
    if (size > 0) text.remove_prefix(static_cast<std::size_t>(size));
  }
}

std::vector<std::string> list_folder(const std::string& path) {
  const long opened = system_call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (opened < 0) return {};
  const OwnedDescriptor folder(opened, path);
  std::vector<std::string> names;
  std::array<char, 4096> chunk{};
  for (long size = 0; (size = system_call(SYS_getdents64, folder.get(), chunk.data(), chunk.size())) > 0;) {
    decltype(dirent64::d_reclen) length = 0;
    for (const char* entry = chunk.data(); entry < chunk.data() + size; entry += length) {
      std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof length);
      const std::string_view name = entry + offsetof(dirent64, d_name);
      if (name != "." && name != "..") names.emplace_back(name);
    }
  }
  return names;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) pieces.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::optional<std::uint64_t> parse_positive(std::string_view text) {
  const auto words = split(text, " \t\r\n");
  if (words.size() != 1) return std::nullopt;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(words[0].begin(), words[0].end(), value);
  if (error != std::errc() || end != words[0].end() || value == 0) return std::nullopt;
  return value;
}

}  // namespace bobbin::detail
