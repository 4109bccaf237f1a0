// libc's blocking calls, through the hooks. No injected fault may fail them, since it would not fail libc's own.

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

class File {
 public:
  File(Trial& trial, int number) noexcept : number_(number) { trial.expect(number >= 0, "a descriptor can be opened"); }
  File(File&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~File() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  int number_;
};

template <class Value>
void set_option(const File& socket, int level, int option, Value value) {
  setsockopt(socket.number(), level, option, &value, sizeof value);
}

// Some are longer than the buffers of a pipe and of the server's socket.
std::size_t length_of_reply(char request) { return static_cast<std::size_t>(request) * 1000; }
char random_request() { return one_in(8) ? 120 : 1; }

bool is_connection_lost() { return errno == ECONNRESET || errno == EPIPE; }

// Returns false if the stream ends or is reset first.
bool read_reply(Trial& trial, const File& file, char request) {
  std::array<char, 8192> buffer{};
  for (std::size_t left = length_of_reply(request); left > 0;) {
    if (pollfd entry{.fd = file.number(), .events = POLLIN, .revents = 0}; one_in(3)) {
      trial.expect(poll(&entry, 1, -1) == 1, "poll() waits until something is ready");
    }
    const ssize_t size = read(file.number(), buffer.data(), buffer.size());
    trial.expect(size >= 0 || errno == ECONNRESET, "only a reset fails a blocking read");
    if (size <= 0) return false;
    const bool is_intact = std::count(buffer.begin(), buffer.begin() + size, request) == size;
    trial.expect(std::cmp_less_equal(size, left) && is_intact, "a stream delivers what was written");
    left -= static_cast<std::size_t>(size);
  }
  return true;
}

void accept_and_reply(Trial& trial, const File& listener) {
  const int accepted = accept(listener.number(), nullptr, nullptr);
  if (accepted < 0 && errno == ECANCELED && this_thread::stop_requested()) return;
  const File client(trial, accepted);
  set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(client, SOL_SOCKET, SO_SNDBUF, 32 * 1024);
  for (char request = 0; recv(client.number(), &request, 1, 0) == 1;) {
    const std::string reply(length_of_reply(request), request);
    const ssize_t sent = send(client.number(), reply.data(), reply.size(), MSG_NOSIGNAL);
    trial.expect(sent >= 0 || is_connection_lost(), "only a reset fails a blocking send");
    if (sent != std::ssize(reply)) return;
  }
}

// Returns false if the connection is lost.
bool ask_server(Trial& trial, const File& server) {
  const char request = random_request();
  if (send(server.number(), &request, 1, MSG_NOSIGNAL) == 1) return read_reply(trial, server, request);
  trial.expect(is_connection_lost(), "only a reset fails a blocking send");
  return false;
}

}  // namespace

void blocking_connection(Trial& trial) {
  auto listener = std::make_shared<File>(File(trial, socket(AF_INET, SOCK_STREAM, 0)));
  sockaddr_in place{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* address = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  const int number = listener->number();
  trial.expect(bind(number, address, size) == 0 && listen(number, 1) == 0 && getsockname(number, address, &size) == 0,
               "a socket can listen");

  // The listener closes when the server's task is destroyed, run or not, but never before the client has connected.
  const VirtualThread server = trial.start([&trial, listener] { accept_and_reply(trial, *listener); });
  const File client(trial, socket(AF_INET, SOCK_STREAM, 0));
  set_option(client, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});  // or ports would run out
  maybe_pause();
  trial.expect(connect(client.number(), address, size) == 0, "a listener can be connected to");
  listener.reset();

  for (int turn = 0; turn < 4; ++turn) {
    const bool is_timed = one_in(6);
    if (is_timed) trial.allow(kTimesOut);
    const auto ask = [&] { return ask_server(trial, client); };
    if (is_timed ? with_timeout(short_time(), ask) : ask()) continue;
    trial.expect(trial.has_shortage(), "a call that a stop has cut does not pass for the server's leaving");
    return;
  }
}

void blocking_pipe(Trial& trial) {
  const char request = random_request();
  const std::string reply(length_of_reply(request), request);
  std::array<int, 2> ends{-1, -1};
  trial.expect(pipe(ends.data()) == 0, "a pipe can be opened");
  const File source(trial, ends[0]);
  std::atomic<bool> has_begun{false};
  VirtualThread writer = trial.start([&, sink = std::make_shared<File>(File(trial, ends[1]))] {
    has_begun = true;
    if (one_in(2)) this_thread::yield();
    trial.expect(write(sink->number(), reply.data(), reply.size()) == std::ssize(reply),
                 "a stop cuts no write to a pipe");
  });
  if (one_in(3)) writer.request_stop();
  trial.expect(read_reply(trial, source, request) || !has_begun, "a pipe delivers all that was written");
}

void shared_file(Trial& trial) {
  constexpr std::size_t kLineSize = 100;
  const File file(trial, memfd_create("soak", 0));
  const std::string path = "/proc/self/fd/" + std::to_string(file.number());
  std::atomic<std::size_t> lines{0};
  contend(trial, [&] {
    const File log(trial, open(path.c_str(), O_WRONLY | O_APPEND));
    const std::string line(kLineSize, static_cast<char>('a' + random_below(26)));
    trial.expect(write(log.number(), line.data(), line.size()) == std::ssize(line), "a stop cuts no write to a file");
    ++lines;
    if (one_in(4)) trial.expect(fdatasync(log.number()) == 0, "a file can be synchronized");
  });
  std::array<char, kLineSize> line{};
  for (; read(file.number(), line.data(), line.size()) == std::ssize(line); --lines) {
    trial.expect(std::ranges::count(line, line[0]) == std::ssize(line), "appended lines stay whole");
  }
  trial.expect(lines == 0, "a file has each line that was appended");
}

}  // namespace bobbin::soak
