#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace bobbin::tool {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// A test with a folder of its own, in which it can run the bobbin command.
class InScratchFolder : public testing::Test {
 protected:
  struct Ran {
    int status = -1;
    std::string output{};
    std::string errors{};
  };

  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path_of(const std::string& name) const { return folder_ + '/' + name; }

  void save(const std::string& name, const std::string& contents) const { std::ofstream(path_of(name)) << contents; }

  [[nodiscard]] std::string load(const std::string& name) const {
    std::ostringstream contents;
    contents << std::ifstream(path_of(name)).rdbuf();
    return contents.str();
  }

  /// Spaces separate the `arguments`. Standard error goes to the file `errors`, if one is named.
  [[nodiscard]] Ran run_bobbin(const std::string& arguments, const char* errors = "errors") const {
    std::vector<std::string> words{BOBBIN_COMMAND};
    std::istringstream stream(arguments);
    for (std::string word; std::getline(stream, word, ' ');) words.push_back(word);
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0600);
    pid_t child = 0;
    const int error = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (error != 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status)) return {-1, "", load("errors")};
    return {WEXITSTATUS(status), load("output"), load("errors")};
  }

  void expect_refusal(const std::string& arguments, const std::string& cause) const {
    const Ran ran = run_bobbin(arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_EQ(ran.output, "") << arguments;
    EXPECT_THAT(ran.errors, HasSubstr(cause)) << arguments;
  }

 private:
  std::string folder_ = testing::TempDir() + "bobbin-XXXXXX";
};

}  // namespace bobbin::tool
