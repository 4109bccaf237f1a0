#include "base/system_files.hpp"

#include <dirent.h>
#include <fcntl.h>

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

}  // namespace bobbin::detail
