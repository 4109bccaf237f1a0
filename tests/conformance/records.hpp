#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

namespace conformance {

/// The log lines or rows that a library has accepted, to compare with those that it has stored.
class Records {
 public:
  /// Thread-safe.
  void expect(const std::string& record);

  /// Throws if `record` was not expected, or has been found before.
  void found(const std::string& record);

  /// Throws if some record has not been found.
  void check_all_found();

 private:
  std::mutex mutex_;
  std::set<std::string> missing_;
};

/// A new temporary folder, which goes with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::string path_of(const std::string& name) const { return path_ + '/' + name; }
  void for_each_line(const std::string& name, const std::function<void(const std::string&)>& visit) const;

 private:
  std::string path_;
};

}  // namespace conformance
