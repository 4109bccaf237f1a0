#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::test {

/// A new folder with a short path, which is removed with all that it holds.
class ScratchFolder : detail::Immovable {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make a folder in /tmp");
  }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = "/tmp/bobbin-test-XXXXXX";
};

}  // namespace bobbin::test
