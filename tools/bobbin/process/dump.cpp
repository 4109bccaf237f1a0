#include "process/dump.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "base/owned_descriptor.hpp"
#include "base/system_files.hpp"
#include "base/terminal.hpp"
#include "exit_status.hpp"
#include "process/control_client.hpp"
#include "whole_file.hpp"

namespace bobbin::tool {

int run_dump(const DumpOptions& options) {
  const std::string dump = ask(options.process, "dump " + options.format);
  if (options.output.empty()) {
    detail::write_all(STDOUT_FILENO, dump, "cannot write the output");
    return kExitSuccess;
  }
  if (options.overwrite) {
    check_output_path(options.output, {});
    write_whole_file(options.output, dump);
    return kExitSuccess;
  }
  // Never replace a file silently: the dump of an earlier hang cannot be taken again.
  const std::string where = detail::in_quotes(options.output);
  const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  const long opened = detail::system_call(SYS_openat, AT_FDCWD, options.output.c_str(), flags, DEFFILEMODE);
  if (opened == -EEXIST) throw std::runtime_error(where + " exists; --overwrite replaces it");
  detail::write_all(detail::OwnedDescriptor(opened, "cannot write " + where).get(), dump, "cannot write " + where);
  return kExitSuccess;
}

}  // namespace bobbin::tool
