// A pthread for each connection, which is what most C++ servers would use in place of virtual threads.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <iostream>
#include <string_view>
#include <system_error>
#include <thread>

#include "harness/fixed_reply.hpp"
#include "harness/harness.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// Ends quietly on an error, since wrk ends a run by resetting its connections.
void answer_client(int client, std::chrono::milliseconds delay) {
  const int on = 1;
  setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::array<char, 1024> buffer{};
  RequestCounter requests;
  for (ssize_t size = 0; (size = recv(client, buffer.data(), buffer.size(), 0)) > 0;) {
    for (int left = requests.count(std::string_view(buffer.data(), size)); left > 0; --left) {
      std::this_thread::sleep_for(delay);
      if (send(client, kReply.data(), kReply.size(), MSG_NOSIGNAL) != std::ssize(kReply)) return;
    }
  }
}

template <int delay_ms>
void serve() {
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t length = sizeof address;
  checked(bind(listener, reinterpret_cast<sockaddr*>(&address), length), "bind");
  checked(listen(listener, SOMAXCONN), "listen");
  checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &length), "getsockname");
  std::cout << "ready " << ntohs(address.sin_port) << '\n' << std::flush;
  for (;;) {
    std::thread([client = checked(accept(listener, nullptr, nullptr), "accept")] {
      answer_client(client, std::chrono::milliseconds(delay_ms));
      close(client);
    }).detach();
  }
}

Checksum parked_10k() {
  constexpr int kCount = 10 * kThousand;
  static std::atomic<Checksum> started;
  started = 0;
  for (int i = 0; i < kCount; ++i) {
    std::thread([] {
      ++started;
      std::this_thread::sleep_for(1h);
    }).detach();
  }
  while (started < kCount) std::this_thread::sleep_for(10ms);
  return started;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bench::Workloads workloads = {
      {.name = "http_0ms", .main = bench::serve<0>},
      {.name = "http_50ms", .main = bench::serve<50>},
      {.name = "parked_10k", .main = [] { bench::answer_runs(bench::parked_10k); }},
  };
  return bench::run_named_workload(argc, argv, {workloads});
}
