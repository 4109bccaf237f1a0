#include "process/read_reply.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <stdexcept>

#include <fmt/format.h>

#include "diag/control/control_address.hpp"

namespace bobbin::tool {
namespace {

constexpr std::size_t kLongestHead = 32;
constexpr std::string_view kNotAReply = "sent something that is not a reply";

class ReplyReader {
 public:
  ReplyReader(pid_t process, int socket, std::chrono::milliseconds timeout)
      : process_(process), socket_(socket), timeout_(timeout) {}

  std::string read() {
    while (text_.find('\n') == std::string::npos && text_.size() < kLongestHead) read_more();
    const std::size_t head_size = text_.find('\n');
    if (head_size > kLongestHead) fail(kNotAReply);
    const std::string head = text_.substr(0, head_size);
    const std::string status = head.substr(0, head.find(' '));
    const std::string_view digits = std::string_view(head).substr(std::min(status.size() + 1, head.size()));
    std::size_t length = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), length);
    if ((status != detail::kReplyOk && status != detail::kReplyError) || error != std::errc{} || end != digits.end()) {
      fail(kNotAReply);
    }
    text_.erase(0, head_size + 1);
    while (text_.size() < length) read_more();
    text_.resize(length);
    if (status == detail::kReplyError) fail("refused: " + text_);
    return std::move(text_);
  }

 private:
  [[noreturn]] void fail(std::string_view what) const {
    throw std::runtime_error(fmt::format("process {} {}", process_, what));
  }

  void read_more() {
    pollfd watched{.fd = socket_, .events = POLLIN, .revents = 0};
    if (poll(&watched, 1, static_cast<int>(timeout_.count())) == 0) {
      fail(fmt::format("has not answered for {:g} s", std::chrono::duration<double>(timeout_).count()));
    }
    const ssize_t size = ::read(socket_, chunk_.data(), chunk_.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (size <= 0) fail("hung up before it had answered");
    text_.append(chunk_.data(), static_cast<std::size_t>(size));
  }

  pid_t process_;
  int socket_;
  std::chrono::milliseconds timeout_;
  std::string text_;
  std::array<char, 65536> chunk_{};
};

}  // namespace

std::string read_reply(pid_t process, int socket, std::chrono::milliseconds timeout) {
  return ReplyReader(process, socket, timeout).read();
}

}  // namespace bobbin::tool
