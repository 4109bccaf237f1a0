// Makes a connection, and starts itself again with it. A timeout must leave that connection alone, under any number.

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>

#include <bobbin/bobbin.hpp>

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  if (argc == 1) {
    auto listener = bobbin::TcpListener::bind("127.0.0.1", 0);
    const auto client = bobbin::TcpStream::connect("127.0.0.1", listener.port());
    const auto server = listener.accept();
    const std::string near = std::to_string(dup(client.native_handle()));
    const std::string far = std::to_string(dup(server.native_handle()));
    execl("/proc/self/exe", argv[0], near.c_str(), far.c_str(), nullptr);
    return EXIT_FAILURE;
  }
  const int near = dup(std::stoi(argv[1]));
  fcntl(near, F_SETFL, 0);
  char byte = 0;
  bobbin::Scheduler scheduler({.carriers = 1, .max_spares = 0});
  const auto read_in_stopped_task = [&] {
    const auto writer = scheduler.start([&] { return write(std::stoi(argv[2]), "x", 1); });  // once this has parked
    bobbin::with_timeout(0s, [&] { return read(near, &byte, 1); });
  };
  scheduler.start(read_in_stopped_task).join();
  return byte == 'x' ? EXIT_SUCCESS : EXIT_FAILURE;
}
