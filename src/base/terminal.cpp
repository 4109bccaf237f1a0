#include "base/terminal.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "base/system_call.hpp"

namespace bobbin::detail {

void write_to_stderr(std::initializer_list<std::string_view> pieces) noexcept {
  std::array<iovec, 16> vectors{};
  std::size_t count = 0;
  for (const std::string_view piece : pieces) {
    if (count < vectors.size())
      vectors[count++] = {.iov_base = const_cast<char*>(piece.data()), .iov_len = piece.size()};
  }
  while (system_call(SYS_writev, STDERR_FILENO, vectors.data(), count) == -EINTR) {
  }
}

std::string in_quotes(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace bobbin::detail
