#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

// A script makes calls and prints what they return. What it prints never depends on timing, so it must be the same on
// plain libc and under the hooks.

namespace script {

/// Has another thread do `action` once the caller has had the chance to block. On a virtual thread that is one on the
/// same carrier, so the script hangs if a call fails to park. Destroying the result waits for it, so
/// `later(action), call();` has the two overlap and no more.
std::shared_ptr<void> later(std::function<void()> action);

void show(std::string_view what, std::string_view text);

/// Prints the result, and errno if that is -1.
void show(std::string_view what, long result);

/// Prints the result of a call that returns an error number.
void show_error(std::string_view what, int error);

/// Ends the program if a step that is not under test has failed.
long must(long result);

/// Two connected descriptors.
struct Pair {
  Pair(int first, int second) : near(first), far(second) {}
  Pair(const Pair&) = delete;
  Pair& operator=(const Pair&) = delete;
  ~Pair() {
    close(near);
    close(far);
  }

  static Pair pipe();  // `near` is for reading
  static Pair local(int type);
  static Pair tcp();

  void close_far() { close(std::exchange(far, -1)); }

  int near;
  int far;
};

/// A socket that is bound to a port of loopback.
int bind_to_loopback(int type, sockaddr_in& address);

inline sockaddr* generic(void* address) { return static_cast<sockaddr*>(address); }

void put(int descriptor, std::string_view bytes);

/// Reads until the end, and returns the number of bytes and a hash of them.
std::string digest_of_rest(int descriptor);

/// `size` bytes that do not repeat soon.
std::string pattern(std::size_t size);

void set_timeout(int socket, int option, long microseconds);

timespec from_now(clockid_t clock, long milliseconds);
bool has_come(clockid_t clock, const timespec& time);

/// A path in a folder that is removed at exit.
std::string scratch_path(std::string_view name);

void pipes();
void stream_sockets();
void datagrams();
void connections();
void files();
void polling();
void sleeps();
void children();
void lookups();
void mutexes();
void other_locks();

}  // namespace script
