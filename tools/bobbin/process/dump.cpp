#include "process/dump.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>

#include "base/owned_descriptor.hpp"
#include "base/terminal.hpp"
#include "exit_status.hpp"
#include "process/control_client.hpp"

namespace bobbin::tool {
namespace {

void write_dump(int descriptor, std::string_view text, const std::string& where) {
  while (!text.empty()) {
    const ssize_t size = write(descriptor, text.data(), text.size());
    if (size >= 0) {
      text.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      detail::throw_system_error(errno, "cannot write " + where);
    }
  }
}

}  // namespace

int run_dump(const DumpOptions& options) {
  const std::string dump = ask(options.process, "dump " + options.format);
  if (options.output.empty()) {
    write_dump(STDOUT_FILENO, dump, "the output");
    return kExitSuccess;
  }
  // The dump of an earlier hang cannot be taken again.
  const std::string where = detail::quoted(options.output);
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (options.overwrite ? O_TRUNC : O_EXCL);
  const long opened = detail::system_call(SYS_openat, AT_FDCWD, options.output.c_str(), flags, DEFFILEMODE);
  if (opened == -EEXIST) throw std::runtime_error(where + " exists; --overwrite replaces it");
  write_dump(detail::OwnedDescriptor(opened, "cannot write " + where).get(), dump, where);
  return kExitSuccess;
}

}  // namespace bobbin::tool
