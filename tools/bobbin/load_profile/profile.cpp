#include "load_profile/profile.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <fmt/format.h>

#include "load_profile/profile_error.hpp"
#include "load_profile/row_reader.hpp"

namespace bobbin::tool {
namespace {

/// A file that is read a block at a time, up to kMostProfileBytes.
class ProfileFile {
 public:
  explicit ProfileFile(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "re"), std::fclose) {
    struct stat status{};
    if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail();
    check_size(static_cast<std::size_t>(status.st_size));
    is_regular_ = S_ISREG(status.st_mode);
  }

  /// Refuses a file with too many lines far sooner than parsing would. Skips a pipe, which cannot be read twice.
  void check_lines(std::size_t limit) {
    if (!is_regular_) return;
    std::size_t lines = 0;
    for (std::string_view block = next_block(); !block.empty(); block = next_block()) {
      for (std::size_t at = block.find('\n'); at != std::string_view::npos; at = block.find('\n', at + 1)) ++lines;
      if (lines > limit) throw too_many_lines(limit);
    }
    if (std::fseek(file_.get(), 0, SEEK_SET) != 0) fail();
    bytes_read_ = 0;
  }

  /// Empty at the end. Valid until the next call.
  std::string_view next_block() {
    const std::size_t size = std::fread(block_.data(), 1, block_.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail();
    check_size(bytes_read_ += size);
    return {block_.data(), size};
  }

 private:
  [[noreturn]] void fail() const {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot read " + path_);
  }

  static void check_size(std::size_t bytes) {
    if (bytes > kMostProfileBytes) throw ProfileError(0, "it passes the limit of 8 GiB; split it");
  }

  std::string path_;
  std::string block_ = std::string(kHeadBytes, '\0');
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::size_t bytes_read_ = 0;
  bool is_regular_ = false;
};

}  // namespace

std::string describe(const std::vector<LeftOut>& left_out) {
  std::string text;
  for (const auto& [rows, reason] : left_out) {
    text += fmt::format("{}{} of {}", text.empty() ? "" : ", ", format_count(rows, "row"), reason);
  }
  return text;
}

Profile read_profile(const std::string& path, const ProfileFormat& format) try {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  ProfileFile file(path);
  file.check_lines(format.most_lines);
  std::string_view block = file.next_block();
  if (block.starts_with(kByteOrderMark)) block.remove_prefix(kByteOrderMark.size());

  const Layout layout = find_layout(block, format);
  RowReader reader(layout, format);
  CsvParser parser(layout.dialect, [&](const CsvRow& row) { reader.read(row); });
  for (; !block.empty(); block = file.next_block()) parser.feed(block);
  parser.finish();
  Profile profile = std::move(reader).finish();
  profile.path = path;
  return profile;
} catch (const ProfileError& error) {
  throw std::runtime_error(
      fmt::format("{}{}: {}", path, error.line > 0 ? fmt::format(", line {}", error.line) : "", error.what()));
}

}  // namespace bobbin::tool
