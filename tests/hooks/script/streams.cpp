#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstdint>

#include "script.hpp"

extern "C" {  // NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void*, size_t, size_t, int, sockaddr*, socklen_t*);
}  // NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace script {
namespace {

void show_read(std::string_view what, const std::function<long(char*, std::size_t)>& call) {
  std::string buffer(8, '.');
  show(what, call(buffer.data(), buffer.size()));
  show("  into", buffer);
}

void show_read(std::string_view what, int descriptor) {
  show_read(what, [&](char* buffer, std::size_t size) { return read(descriptor, buffer, size); });
}

void show_recv(std::string_view what, int socket, int flags) {
  show_read(what, [&](char* buffer, std::size_t size) { return recv(socket, buffer, size, flags); });
}

// What holds of every kind of stream. It leaves `far` closed.
void read_from_stream(Pair& ends) {
  const auto sending = [&](const char* text) { return later([&ends, text] { put(ends.far, text); }); };
  sending("ab").reset();
  errno = EDOM;
  show_read("ready", ends.near);
  show_error("errno after it", errno);
  sending("cd"), show_read("awaited", ends.near);
  sending("ef"),
      show_read("fortified", [&](char* to, std::size_t size) { return __read_chk(ends.near, to, size, size); });
  sending("ghijk"), show_read("scattered", [&](char* to, std::size_t /*size*/) {
    const std::array<iovec, 3> parts{{{to + 4, 2}, {to, 0}, {to, 4}}};
    return readv(ends.near, parts.data(), 3);
  });
  std::array<char, 1> byte{};
  show("nothing wanted", read(ends.near, byte.data(), 0));
  show("not seekable", pread(ends.near, byte.data(), 1, 0));
  show("mode", fcntl(ends.near, F_GETFL) & O_NONBLOCK);
  fcntl(ends.near, F_SETFL, O_NONBLOCK);
  show_read("non-blocking", ends.near);
  fcntl(ends.near, F_SETFL, 0);
  later([&] { ends.close_far(); }), show_read("end", ends.near);
}

void wait_for_low_water_mark(Pair& ends) {
  const int mark = 4;
  must(setsockopt(ends.near, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark));
  put(ends.far, "ab");
  later([&] { put(ends.far, "cdef"); }), show_read("up to the mark", ends.near);
  put(ends.far, "gh");
  show_read("less than the mark wanted", [&](char* to, std::size_t /*size*/) { return recv(ends.near, to, 2, 0); });
  put(ends.far, "ij");
  later([&] { put(ends.far, "klmn"); }), show_recv("received up to the mark", ends.near, 0);
  put(ends.far, "op");
  fcntl(ends.near, F_SETFL, O_NONBLOCK);
  show_read("below the mark, non-blocking", ends.near);
  fcntl(ends.near, F_SETFL, 0);
  put(ends.far, "q");
  set_timeout(ends.near, SO_RCVTIMEO, 10'000);
  show_read("the timeout comes before the mark", ends.near);
  set_timeout(ends.near, SO_RCVTIMEO, 0);
  put(ends.far, "qr");
  later([&] { ends.close_far(); }), show_read("the end comes before the mark", ends.near);
}

void write_more_than_fits(Pair& ends, std::size_t size) {
  std::string bytes = pattern(size);
  std::string received;
  {
    const auto reader = later([&] { received = digest_of_rest(ends.near); });
    show("long write", write(ends.far, bytes.data(), bytes.size()));
    const std::array<iovec, 4> parts{{{bytes.data(), 7}, {nullptr, 0}, {bytes.data(), size}, {bytes.data() + 9, 5000}}};
    show("long gathered write", writev(ends.far, parts.data(), 4));
    ends.close_far();
  }
  show("received", received);
}

void wait_for_all(Pair& ends) {
  put(ends.far, "abc");
  show_recv("peek", ends.near, MSG_PEEK);
  later([&] { put(ends.far, "defghij"); }), show_recv("all", ends.near, MSG_WAITALL);
  show_recv("the rest", ends.near, 0);
  show_recv("no waiting", ends.near, MSG_DONTWAIT);
  show_recv("no urgent data", ends.near, MSG_OOB);
  later([&] { put(ends.far, "k"); }),
      show_read("fortified recv", [&](char* to, std::size_t size) { return __recv_chk(ends.near, to, size, size, 0); });
  later([&] { put(ends.far, "l"); }), show_read("fortified recvfrom", [&](char* to, std::size_t size) {
    return __recvfrom_chk(ends.near, to, size, size, 0, nullptr, nullptr);
  });
  set_timeout(ends.near, SO_RCVTIMEO, 10'000);
  show_recv("timed out", ends.near, 0);
  set_timeout(ends.near, SO_RCVTIMEO, 0);
  put(ends.far, "mn");
  show_recv("arrived", ends.near, MSG_PEEK);
  set_timeout(ends.near, SO_RCVTIMEO, 10'000);
  show_recv("timed out part of the way", ends.near, MSG_WAITALL);
  set_timeout(ends.near, SO_RCVTIMEO, 0);
  put(ends.far, "op");
  later([&] { ends.close_far(); }), show_recv("ended part of the way", ends.near, MSG_WAITALL);
}

void reset_connection(Pair& ends) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  must(setsockopt(ends.far, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
  ends.close_far();
}

void break_connections() {
  Pair reading = Pair::tcp();
  put(reading.far, "ab");
  show_recv("arrived", reading.near, MSG_PEEK);
  later([&] { reset_connection(reading); }), show_recv("reset part of the way", reading.near, MSG_WAITALL);
  show_recv("the error is kept", reading.near, 0);
  show_recv("and given once", reading.near, 0);

  Pair writing = Pair::tcp();
  const std::string bytes = pattern(16'000'000);
  const auto resetter = later([&] {
    std::array<char, 1> first{};
    must(read(writing.far, first.data(), 1));
    reset_connection(writing);
  });
  const long sent = send(writing.near, bytes.data(), bytes.size(), 0);
  show("reset part of the way", sent > 0 && sent < std::ssize(bytes) ? "some" : std::to_string(sent));
  show("the error is kept", send(writing.near, "x", 1, 0));
  show("and then", send(writing.near, "x", 1, 0));
}

void fill_up(const Pair& ends) {
  const std::string bytes = pattern(2'000'000);
  set_timeout(ends.near, SO_SNDTIMEO, 10'000);
  const long sent = send(ends.near, bytes.data(), bytes.size(), 0);
  show("timed out part of the way", sent > 0 && sent < std::ssize(bytes) ? "some" : std::to_string(sent));
  show("timed out", send(ends.near, bytes.data(), bytes.size(), 0));
  show("no waiting", send(ends.near, bytes.data(), bytes.size(), MSG_DONTWAIT));
}

// The writer's descriptor is read meanwhile, as a terminal emulator's is.
void write_to_terminal(const Pair& terminal) {
  const std::string bytes = pattern(100'000);
  const auto read_all = [&](int from, int echo_to) {
    std::string buffer(1000, '\0');
    for (long left = std::ssize(bytes), size = 0; left > 0; left -= size) {
      size = must(read(from, buffer.data(), buffer.size()));
      if (echo_to >= 0) put(echo_to, std::string_view(buffer).substr(0, size));
    }
  };
  const auto echo = later([&] { read_all(terminal.near, terminal.near); });
  const auto screen = later([&] { read_all(terminal.far, -1); });
  show("long write to a terminal", write(terminal.far, bytes.data(), bytes.size()));
}

Pair named_pipe(std::string_view name) {
  const std::string path = scratch_path(name);
  must(mkfifo(path.c_str(), 0600));
  int far = -1;
  auto opener = later([&] { far = open(path.c_str(), O_WRONLY); });
  const int near = open(path.c_str(), O_RDONLY);
  opener.reset();
  return {near, far};
}

}  // namespace

void pipes() {
  for (const bool is_named : {false, true}) {
    Pair first = is_named ? named_pipe("first") : Pair::pipe();
    show("wrong end", write(first.near, "x", 1));
    read_from_stream(first);
    Pair second = is_named ? named_pipe("second") : Pair::pipe();
    write_more_than_fits(second, 300'000);
  }
  Pair broken = Pair::pipe();
  std::swap(broken.near, broken.far);
  broken.close_far();
  show("no reader", write(broken.near, "x", 1));
  show_read("closed", 999);
  show_read("negative", -1);

  const Pair counter(eventfd(0, 0), -1);
  std::uint64_t count = 0;
  later([&] { put(counter.near, {"\7\0\0\0\0\0\0\0", 8}); }), show("eventfd", read(counter.near, &count, 8));
  show("count", static_cast<long>(count));
  put(counter.near, {"\1\0\0\0\0\0\0\0", 8});
  show("too small for it", read(counter.near, &count, 4));

  Pair terminal(-1, -1);
  must(openpty(&terminal.far, &terminal.near, nullptr, nullptr, nullptr));
  later([&] { put(terminal.far, "line\n"); }), show_read("terminal", terminal.near);
  termios mode{};
  tcgetattr(terminal.near, &mode);
  cfmakeraw(&mode);
  tcsetattr(terminal.near, TCSANOW, &mode);
  write_to_terminal(terminal);
  mode.c_cc[VMIN] = 0;
  mode.c_cc[VTIME] = 1;
  tcsetattr(terminal.near, TCSANOW, &mode);
  show_read("terminal with a time limit", terminal.near);
}

void stream_sockets() {
  for (const bool is_tcp : {false, true}) {
    const auto connected = [&] { return is_tcp ? Pair::tcp() : Pair::local(SOCK_STREAM); };
    Pair first = connected();
    read_from_stream(first);
    Pair second = connected();
    write_more_than_fits(second, is_tcp ? 6'000'000 : 1'000'000);
    Pair third = connected();
    wait_for_all(third);
  }
  fill_up(Pair::local(SOCK_STREAM));
  break_connections();

  Pair tcp = Pair::tcp();
  put(tcp.far, "abc");
  later([&] { put(tcp.far, "defgh"); }), show_recv("peek at all", tcp.near, MSG_PEEK | MSG_WAITALL);
  show_read("still there", [&](char* to, std::size_t /*size*/) { return read(tcp.near, to, 6); });
  later([&] { tcp.close_far(); }), show_recv("peek until the end", tcp.near, MSG_PEEK | MSG_WAITALL);
  const Pair local = Pair::local(SOCK_STREAM);
  put(local.far, "abc");
  show_recv("peek at all of a Unix socket", local.near, MSG_PEEK | MSG_WAITALL);
  show_recv("not a socket", Pair::pipe().near, 0);
  show_recv("not connected", Pair(socket(AF_INET, SOCK_STREAM, 0), -1).near, 0);

  // Last, since the hooks take a shorter way until a mark has been set.
  for (Pair& ends : std::array{Pair::tcp(), Pair::local(SOCK_STREAM)}) wait_for_low_water_mark(ends);
}

}  // namespace script
