#include <cerrno>
#include <cstdio>
#include <exception>
#include <system_error>

#include <fmt/format.h>

#include "command_line.hpp"
#include "exit_status.hpp"
#include "printable.hpp"

int main(int argc, char** argv) {
  try {
    const int status = bobbin::tool::run_command_line(argc, argv);
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return status;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bobbin: {}\n", bobbin::tool::printable(error.what()));
    return bobbin::tool::kExitError;
  }
}
