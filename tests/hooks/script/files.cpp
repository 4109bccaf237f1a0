#include <fcntl.h>
#include <netdb.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "script.hpp"

namespace script {
namespace {

void send_file(int file, std::size_t size) {
  Pair sockets = Pair::local(SOCK_STREAM);
  std::string received;
  {
    const auto reader = later([&] { received = digest_of_rest(sockets.far); });
    off_t offset = 1000;
    lseek(file, 5, SEEK_SET);
    show("sendfile from an offset", sendfile(sockets.near, file, &offset, 2 * size));
    show("  offset", offset);
    show("  position", lseek(file, 0, SEEK_CUR));
    show("sendfile from the position", sendfile(sockets.near, file, nullptr, 300'000));
    show("  position", lseek(file, 0, SEEK_CUR));
    show("sendfile past the end", sendfile(sockets.near, file, &offset, 10));
    show("sendfile from nothing", sendfile(sockets.near, 999, nullptr, 10));
    shutdown(sockets.near, SHUT_WR);
  }
  show("received", received);
}

// The child is `cat`, which ends when `input` does.
pid_t start_child(const Pair& input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.near, STDIN_FILENO);
  posix_spawn_file_actions_addclose(&actions, input.far);
  std::string name = "cat";
  const std::array<char*, 2> words{name.data(), nullptr};
  pid_t child = 0;
  must(-posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ));
  posix_spawn_file_actions_destroy(&actions);
  return child;
}

void show_end_of_child(std::string_view what, const std::function<pid_t(pid_t, int*)>& await) {
  Pair input = Pair::pipe();
  const pid_t child = start_child(input);
  int status = -1;
  show("running", waitpid(child, &status, WNOHANG));
  later([&] { input.close_far(); }), show(what, await(child, &status) == child ? status : -1);
}

}  // namespace

void files() {
  const std::string path = scratch_path("file");
  show("missing", open(path.c_str(), O_RDONLY));
  const Pair file{open(path.c_str(), O_CREAT | O_RDWR, 0640), open(path.c_str(), O_WRONLY | O_APPEND)};
  struct stat status{};
  fstat(file.near, &status);
  show("mode", status.st_mode & 0700);
  std::string bytes = pattern(1'000'000);
  show("write", write(file.near, bytes.data(), bytes.size()));
  show("append", write(file.far, "end", 3));
  show("pwrite", pwrite(file.near, "start", 5, 0));
  show("position", lseek(file.near, 0, SEEK_CUR));
  show("fsync", fsync(file.near));
  show("fdatasync", fdatasync(file.near));
  show("fsync of a pipe", fsync(Pair::pipe().near));
  show("not for reading", read(file.far, bytes.data(), 1));
  show("a folder", read(Pair(open("/", O_RDONLY), -1).near, bytes.data(), 1));
  show("before the start", pread(file.near, bytes.data(), 1, -2));

  // With only its start in the page cache, a read must still be whole.
  posix_fadvise(file.near, 300'000, 0, POSIX_FADV_DONTNEED);
  std::string copy(1'100'000, '\0');
  const std::array<iovec, 2> parts{{{copy.data(), 600'000}, {copy.data() + 600'000, 500'000}}};
  lseek(file.near, 0, SEEK_SET);
  show("readv", readv(file.near, parts.data(), 2));
  show("  hash", std::to_string(std::hash<std::string>()(copy)));
  show("at the end", read(file.near, copy.data(), 10));
  posix_fadvise(file.near, 300'000, 0, POSIX_FADV_DONTNEED);
  show("preadv", preadv(file.near, parts.data(), 2, 10));
  show("  hash", std::to_string(std::hash<std::string>()(copy)));
  show("pwritev2", pwritev2(file.near, parts.data(), 1, 0, RWF_DSYNC));
  show("preadv2", preadv2(file.near, parts.data(), 1, 0, 0));
  send_file(file.near, bytes.size());
  const Pair pipe = Pair::pipe();
  off_t start = 0;
  show("sendfile into a pipe", sendfile(pipe.far, file.near, &start, bytes.size()));

  must(flock(file.far, LOCK_EX));
  show("locked", flock(file.near, LOCK_SH | LOCK_NB));
  later([&] { flock(file.far, LOCK_UN); }), show("unlocked later", flock(file.near, LOCK_SH));
}

void children() {
  int status = 0;
  show("no child", wait(&status));
  show_end_of_child("waitpid", [](pid_t child, int* to) { return waitpid(child, to, 0); });
  show_end_of_child("wait", [](pid_t /*child*/, int* to) { return wait(to); });
  show_end_of_child("wait4", [](pid_t child, int* to) { return wait4(child, to, 0, nullptr); });
  show_end_of_child("waitid", [](pid_t child, int* to) {
    siginfo_t info{};
    must(waitid(P_PID, child, &info, WEXITED));
    *to = info.si_code;
    return info.si_pid;
  });

  const Pair input = Pair::pipe();
  const pid_t child = start_child(input);
  later([&] { kill(child, SIGSTOP); }), show("stopped", waitpid(child, &status, WUNTRACED) == child ? status : -1);
  later([&] { kill(child, SIGKILL); }), show("killed", waitpid(child, &status, 0) == child ? status : -1);

  const std::string fifo = scratch_path("fifo");
  must(mkfifo(fifo.c_str(), 0600));
  const auto saying = [&](const char* line) {
    return later([&, line] { put(Pair(open(fifo.c_str(), O_WRONLY), -1).near, line); });
  };
  const std::string command = "read status <" + fifo + "; exit $status";
  saying("3\n"), show("system", std::system(command.c_str()));  // NOLINT(concurrency-mt-unsafe)
  saying("4\n"), show("pclose", pclose(popen(command.c_str(), "r")));
}

// None of these asks a name server.
void lookups() {
  const auto show_lookup = [](const char* host, const char* service, int flags) {
    addrinfo hints{};
    hints.ai_family = AF_INET;
    hints.ai_socktype = SOCK_STREAM;
    hints.ai_flags = flags;
    addrinfo* answer = nullptr;
    const int status = getaddrinfo(host, service, &hints, &answer);
    show("getaddrinfo", std::to_string(status));
    if (status != 0) return;
    std::array<char, 64> name{};
    std::array<char, 64> port{};
    show("  getnameinfo",
         getnameinfo(answer->ai_addr, answer->ai_addrlen, name.data(), 64, port.data(), 64, NI_NUMERICHOST));
    show(name.data(), port.data());
    freeaddrinfo(answer);
  };
  show_lookup("127.0.0.1", "80", 0);
  show_lookup(nullptr, "no such service", 0);
  show_lookup("127.1", "81", AI_NUMERICHOST);
  show_lookup("not a number", nullptr, AI_NUMERICHOST);

  std::string buffer(4096, '\0');
  hostent host{};
  hostent* found_host = nullptr;
  int error = 0;
  show_error("gethostbyname_r", gethostbyname_r("127.0.0.2", &host, buffer.data(), buffer.size(), &found_host, &error));
  show("  name", found_host->h_name);
  passwd user{};
  passwd* found_user = nullptr;
  show_error("no room", getpwuid_r(0, &user, buffer.data(), 1, &found_user));
  show_error("getpwuid_r", getpwuid_r(0, &user, buffer.data(), buffer.size(), &found_user));
  show("  name", found_user->pw_name);
}

}  // namespace script
