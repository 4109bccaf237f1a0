#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bobbin/base/detail/immovable.hpp>

#include "base/system_files.hpp"
#include "support/waiting.hpp"

namespace bobbin::test {

inline constexpr uid_t kNobody = 65534;

struct Launch {
  std::vector<std::string> words{};
  std::vector<std::string> variables{};  // before the test's own, so they win
  std::optional<uid_t> user{};
};

/// A process that is killed with its owner.
class Child : detail::Immovable {
 public:
  explicit Child(Launch launch) {
    std::vector<char*> words = pointers_to(launch.words);
    for (char** variable = environ; *variable != nullptr; ++variable) launch.variables.emplace_back(*variable);
    std::vector<char*> variables = pointers_to(launch.variables);
    std::array<int, 2> input{};
    EXPECT_EQ(pipe2(input.data(), O_CLOEXEC), 0);
    const int program = open(words[0], O_RDONLY | O_CLOEXEC);  // another user may not be able to reach it
    id_ = fork();
    if (id_ == 0) {
      dup2(input[0], STDIN_FILENO);
      dup2(output_, STDOUT_FILENO);
      dup2(errors_, STDERR_FILENO);
      if (!launch.user) {
        execve(words[0], words.data(), variables.data());  // an emulator needs the path
      } else if (syscall(SYS_setuid, *launch.user) == 0) {
        fexecve(program, words.data(), variables.data());
      }
      _exit(127);
    }
    close(program);
    close(input[0]);
    input_ = input[1];
  }

  ~Child() {
    if (!status_) kill(id_, SIGKILL);
    finish();
    EXPECT_THAT(errors(), testing::Not(testing::ContainsRegex("Sanitizer|runtime error")));  // a kill hides its status
    close(output_);
    close(errors_);
  }

  [[nodiscard]] std::string id() const { return std::to_string(id_); }
  void signal(int number) const { kill(id_, number); }
  [[nodiscard]] std::string output() const { return text_of(output_); }
  [[nodiscard]] std::string errors() const { return text_of(errors_); }

  /// Ends its input, and returns its exit status; -1 if a signal ended it.
  int finish() {
    if (status_) return *status_;
    close(input_);
    int status = 0;
    waitpid(id_, &status, 0);
    return status_.emplace(WIFEXITED(status) ? WEXITSTATUS(status) : -1);
  }

 private:
  static std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
  }

  static std::string text_of(int file) { return detail::read_system_file(fmt::format("/proc/self/fd/{}", file)); }

  int output_ = memfd_create("output", MFD_CLOEXEC);
  int errors_ = memfd_create("errors", MFD_CLOEXEC);
  int input_ = -1;
  pid_t id_ = 0;
  std::optional<int> status_;
};

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

/// Its children keep their control sockets in a folder of the test's own, so they meet no others.
class WithChildren : public testing::Test {
 protected:
  WithChildren() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~WithChildren() override {
    program_.reset();
    std::filesystem::remove_all(folder_);
  }

  /// For the programs that it starts from now on.
  void link_hooks(bool has_hooks) { has_hooks_ = has_hooks; }

  Child& start(std::vector<std::string> scene, std::vector<std::string> variables = {}) {
    scene.insert(scene.begin(), has_hooks_ ? STUCK_PROGRAM_WITH_HOOKS : STUCK_PROGRAM);
    variables.push_back("BOBBIN_CONTROL_DIR=" + folder_);
    program_.emplace(Launch{.words = scene, .variables = variables});
    EXPECT_TRUE(eventually([&] { return program_->output() == "ready\n"; })) << program_->errors();
    return *program_;
  }

  [[nodiscard]] Outcome run(Launch launch) const {
    launch.variables.push_back("BOBBIN_CONTROL_DIR=" + folder_);
    Child child(std::move(launch));
    const int status = child.finish();
    return {.status = status, .output = child.output(), .errors = child.errors()};
  }

  [[nodiscard]] Outcome command(std::vector<std::string> words, std::optional<uid_t> user = {}) const {
    words.insert(words.begin(), BOBBIN_COMMAND);
    return run({.words = words, .user = user});
  }

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string socket_folder() const { return fmt::format("{}/bobbin-{}", folder_, geteuid()); }
  [[nodiscard]] std::string socket_of(const Child& child) const { return socket_folder() + '/' + child.id() + ".sock"; }

 private:
  std::string folder_ = "/tmp/bobbin-test-XXXXXX";
  std::optional<Child> program_;
  bool has_hooks_ = false;
};

}  // namespace bobbin::test
