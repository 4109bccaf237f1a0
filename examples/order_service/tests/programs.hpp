#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/base/errors.hpp>
#include <bobbin/net/tcp_listener.hpp>

namespace shop::test {

using bobbin::TcpListener;
using bobbin::TcpStream;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// One of the two services, in a process of its own. Unless the test has ended it, it has to drain and exit with 0.
class Program {
 public:
  Program(const std::string& name, std::vector<std::string> words) {
    words.insert(words.begin(), PROGRAM_FOLDER "/" + name);
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    std::array<int, 2> output{};
    if (pipe2(output.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    const int error = posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(output[1]);
    std::string greeting;
    for (char byte = 0; read(output[0], &byte, 1) == 1 && byte != '\n';) greeting += byte;
    close(output[0]);
    if (error != 0) throw std::runtime_error("cannot start " + words[0]);
    if (greeting.starts_with("ready ")) port_ = static_cast<std::uint16_t>(std::stoi(greeting.substr(6)));
  }

  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  ~Program() {
    if (id_ == 0) return;
    signal(SIGCONT);
    signal(SIGTERM);
    EXPECT_EQ(exit_status(), 0);
  }

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  void signal(int number) const { kill(id_, number); }

  /// Waits for the end. Negative if a signal brought it about.
  int exit_status() {
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

  [[nodiscard]] TcpStream send(std::string_view bytes) const {
    auto stream = TcpStream::connect("127.0.0.1", port_);
    stream.set_timeout(std::chrono::seconds(30));
    stream.set_no_delay(true);
    stream.write_all(bytes);
    return stream;
  }

  [[nodiscard]] long descriptors() const { return std::distance(std::filesystem::directory_iterator(file("fd")), {}); }

  [[nodiscard]] long sockets() const {
    return std::ranges::count_if(std::filesystem::directory_iterator(file("fd")), [](const auto& descriptor) {
      std::error_code closed_meanwhile;
      return descriptor.is_socket(closed_meanwhile);
    });
  }

  /// A figure of /proc/PID/status, such as "Threads:".
  [[nodiscard]] long status(const std::string& field) const {
    std::ifstream words(file("status"));
    for (std::string word; words >> word && word != field;) {
    }
    long figure = 0;
    EXPECT_TRUE(words >> figure) << field;
    return figure;
  }

 private:
  [[nodiscard]] std::string file(const std::string& name) const { return "/proc/" + std::to_string(id_) + "/" + name; }

  pid_t id_ = 0;
  std::uint16_t port_ = 0;
};

inline Program start_orders(std::uint16_t inventory_port, std::vector<std::string> flags = {}) {
  flags.insert(flags.end(), {"--inventory-port", std::to_string(inventory_port)});
  return {"order_service", std::move(flags)};
}

inline std::string get(const std::string& target) { return "GET " + target + " HTTP/1.1\r\nHost: test\r\n\r\n"; }

/// Up to the blank line, or the end of the stream.
inline std::string read_header(TcpStream& stream) {
  std::string header;
  for (std::array<char, 1> byte{}; !header.ends_with("\r\n\r\n") && stream.read(byte) == 1;) header += byte[0];
  return header;
}

inline std::string read_message(TcpStream& stream) {
  std::string message = read_header(stream);
  const std::size_t field = message.find("Content-Length: ");
  std::string body(field == std::string::npos ? 0 : std::stoul(message.substr(field + 16)), '\0');
  for (std::span<char> rest(body); !rest.empty();) {
    const std::size_t size = stream.read(rest);
    if (size == 0) throw std::runtime_error("the body is cut short: " + message);
    rest = rest.subspan(size);
  }
  return message + body;
}

inline bool has_ended(TcpStream& stream) { return read_header(stream).empty(); }

inline std::string ask(const Program& service, std::string_view request) {
  TcpStream client = service.send(request);
  return read_message(client);
}

inline auto is_reply(int status, const std::string& words = "") {
  return AllOf(StartsWith("HTTP/1.1 " + std::to_string(status)), HasSubstr(words));
}

/// The test plays the inventory, and so decides when each request ends.
struct MockInventory {
  MockInventory() { listener.set_timeout(std::chrono::seconds(30)); }

  /// The next connection, once it has asked for `target`.
  TcpStream accept(const std::string& target) {
    TcpStream call = listener.accept();
    call.set_timeout(std::chrono::seconds(30));
    expect(call, target);
    return call;
  }

  static void expect(TcpStream& call, const std::string& target) {
    EXPECT_THAT(read_message(call), StartsWith("GET " + target + " "));
  }

  static void answer(TcpStream& call, const std::string& body, const std::string& status = "200 OK") {
    call.write_all("HTTP/1.1 " + status + "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  }

  TcpListener listener = TcpListener::bind("127.0.0.1", 0);
};

}  // namespace shop::test
