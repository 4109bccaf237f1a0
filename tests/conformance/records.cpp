#include "records.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "harness.hpp"

namespace conformance {

void Records::expect(const std::string& record) {
  const std::scoped_lock lock(mutex_);
  missing_.insert(record);
}

void Records::found(const std::string& record) {
  const std::scoped_lock lock(mutex_);
  check(missing_.erase(record) == 1, "what is stored was written, and is stored once: " + record);
}

void Records::check_all_found() {
  const std::scoped_lock lock(mutex_);
  if (!missing_.empty()) check(false, "what was written is stored: " + *missing_.begin());
}

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "bobbin-conformance-XXXXXX") {
  check(mkdtemp(path_.data()) != nullptr, "a temporary folder can be made");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryFolder::for_each_line(const std::string& name,
                                    const std::function<void(const std::string&)>& visit) const {
  std::ifstream file(path_of(name));
  check(file.is_open(), "there is a file " + name);
  for (std::string line; std::getline(file, line);) visit(line);
}

}  // namespace conformance
