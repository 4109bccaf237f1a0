// A time limit on a child process. See docs/hooks.md.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>

#include <bobbin/bobbin.hpp>

using namespace std::chrono_literals;

int main() {
  std::array<std::string, 2> words{"sleep", "3600"};
  const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  pid_t child = 0;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0) return EXIT_FAILURE;

  int status = 0;
  try {
    bobbin::with_timeout(50ms, [&] {
      const bobbin::CancellableCalls cancellable;
      if (waitpid(child, &status, 0) < 0 && errno == ECANCELED) kill(child, SIGKILL);
    });
  } catch (const bobbin::Timeout&) {
    waitpid(child, &status, 0);
    std::cout << "the child ran out of time\n";
  }
  return WIFSIGNALED(status) ? EXIT_SUCCESS : EXIT_FAILURE;
}
