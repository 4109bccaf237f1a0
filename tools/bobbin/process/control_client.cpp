#include "process/control_client.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <stdexcept>

#include <fmt/core.h>

#include "diag/control_address.hpp"
#include "process/target.hpp"

namespace bobbin::tool {
namespace {

constexpr std::size_t kLongestHead = 32;

class ReplyReader {
 public:
  ReplyReader(pid_t process, int socket, std::chrono::milliseconds patience)
      : process_(process), socket_(socket), patience_(patience) {}

  std::string read() {
    while (text_.find('\n') == std::string::npos && text_.size() < kLongestHead) read_more();
    const std::string head = text_.substr(0, std::min(text_.find('\n'), kLongestHead));
    const std::string status = head.substr(0, head.find(' '));
    const char* const end = head.data() + head.size();
    std::size_t length = 0;
    if ((status != detail::kReplyOk && status != detail::kReplyError) || head.size() <= status.size() + 1 ||
        std::from_chars(head.data() + status.size() + 1, end, length).ptr != end) {
      fail("sent something that is not a reply");
    }
    text_.erase(0, head.size() + 1);
    while (text_.size() < length) read_more();
    if (status == detail::kReplyError) fail("refused: " + text_);
    return std::move(text_);
  }

 private:
  [[noreturn]] void fail(std::string_view what) const {
    throw std::runtime_error(fmt::format("process {} {}", process_, what));
  }

  void read_more() {
    pollfd watched{.fd = socket_, .events = POLLIN, .revents = 0};
    if (poll(&watched, 1, static_cast<int>(patience_.count())) == 0) {
      fail(fmt::format("has not answered for {:g} s", std::chrono::duration<double>(patience_).count()));
    }
    const ssize_t size = ::read(socket_, chunk_.data(), chunk_.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (size <= 0) fail("hung up before it had answered");
    text_.append(chunk_.data(), static_cast<std::size_t>(size));
  }

  pid_t process_;
  int socket_;
  std::chrono::milliseconds patience_;
  std::string text_;
  std::array<char, 65536> chunk_{};
};

}  // namespace

std::string ask(pid_t process, std::string_view request, std::chrono::milliseconds patience) {
  const detail::OwnedDescriptor socket = connect_to(process);
  const std::string line = std::string(request) + '\n';
  // A request fits the socket's buffer. If it cannot be sent, the reply or its absence says why.
  send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  return ReplyReader(process, socket.get(), patience).read();
}

}  // namespace bobbin::tool
