#pragma once

#include <array>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

namespace bobbin::test {

/// A shell command that runs beside the test. The destructor waits for it.
class ShellCommand {
 public:
  explicit ShellCommand(const std::string& command) : output_(popen(("exec 2>&1; " + command).c_str(), "re"), pclose) {
    if (output_ == nullptr) throw std::runtime_error("cannot run " + command);
  }

  /// The next line that it writes to either stream, or nothing at its end.
  std::string read_line() {
    std::array<char, 4096> line{};
    return std::fgets(line.data(), line.size(), output_.get()) != nullptr ? line.data() : "";
  }

  std::string read_to_end() {
    std::string all;
    for (std::string line; !(line = read_line()).empty();) all += line;
    return all;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_;
};

}  // namespace bobbin::test
