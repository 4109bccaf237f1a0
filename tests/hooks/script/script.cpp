#include "script.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

namespace script {

void show(std::string_view what, std::string_view text) {
  std::puts((std::string(what) + ": " + std::string(text)).c_str());
  static_cast<void>(std::fflush(stdout));
}

void show(std::string_view what, long result) {
  const int error = errno;
  show(what, result == -1 ? std::string("-1 ") + strerrorname_np(error) : std::to_string(result));
}

void show_error(std::string_view what, int error) { show(what, error == 0 ? "0" : strerrorname_np(error)); }

long must(long result) {
  if (result >= 0) return result;
  std::perror("a step of the script failed");
  std::abort();
}

Pair Pair::pipe() {
  std::array<int, 2> ends{};
  must(::pipe(ends.data()));
  return {ends[0], ends[1]};
}

Pair Pair::local(int type) {
  std::array<int, 2> ends{};
  must(socketpair(AF_UNIX, type, 0, ends.data()));
  return {ends[0], ends[1]};
}

Pair Pair::tcp() {
  sockaddr_in address{};
  const Pair sockets(bind_to_loopback(SOCK_STREAM, address), socket(AF_INET, SOCK_STREAM, 0));
  must(listen(sockets.near, 1));
  must(connect(sockets.far, generic(&address), sizeof address));
  return {dup(sockets.far), accept(sockets.near, nullptr, nullptr)};
}

int bind_to_loopback(int type, sockaddr_in& address) {
  const int bound = socket(AF_INET, type, 0);
  address = {.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  must(bind(bound, generic(&address), size));
  must(getsockname(bound, generic(&address), &size));
  return bound;
}

void put(int descriptor, std::string_view bytes) { must(write(descriptor, bytes.data(), bytes.size())); }

std::string digest_of_rest(int descriptor) {
  std::string all;
  std::string buffer(50'000, '\0');
  while (const long size = must(read(descriptor, buffer.data(), buffer.size()))) all.append(buffer, 0, size);
  return std::to_string(all.size()) + " bytes, " + std::to_string(std::hash<std::string>()(all));
}

std::string pattern(std::size_t size) {
  std::string bytes;
  for (int count = 0; bytes.size() < size; ++count) bytes += std::to_string(count) + std::string(500, ' ');
  bytes.resize(size);
  return bytes;
}

void set_timeout(int socket, int option, long microseconds) {
  const timeval limit{.tv_sec = 0, .tv_usec = microseconds};
  must(setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit));
}

timespec from_now(clockid_t clock, long milliseconds) {
  timespec time{};
  clock_gettime(clock, &time);
  const long nanoseconds = time.tv_nsec + (milliseconds * 1'000'000);
  return {.tv_sec = time.tv_sec + (nanoseconds / 1'000'000'000), .tv_nsec = nanoseconds % 1'000'000'000};
}

bool has_come(clockid_t clock, const timespec& time) {
  const timespec present = from_now(clock, 0);
  return std::pair(present.tv_sec, present.tv_nsec) >= std::pair(time.tv_sec, time.tv_nsec);
}

std::string scratch_path(std::string_view name) {
  static const struct Folder {
    Folder() { must(mkdtemp(path.data()) != nullptr ? 0 : -1); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::string path = std::filesystem::temp_directory_path() / "bobbin-XXXXXX";
  } folder;
  return folder.path + "/" + std::string(name);
}

}  // namespace script
