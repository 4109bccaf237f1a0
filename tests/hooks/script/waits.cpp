#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <ctime>

#include "script.hpp"

extern "C" {  // NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
int __poll_chk(pollfd*, nfds_t, int, size_t);
int __ppoll_chk(pollfd*, nfds_t, const timespec*, const sigset_t*, size_t);
}  // NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace script {
namespace {

constexpr timespec kFiveMilliseconds{.tv_sec = 0, .tv_nsec = 5'000'000};
constexpr timespec kBadTime{.tv_sec = 0, .tv_nsec = 1'000'000'000};

void show_timed(std::string_view what, const std::function<long()>& call) {
  const auto start = std::chrono::steady_clock::now();
  show(what, call());
  show("  lasted",
       std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(5) ? "long enough" : "too short");
}

// Has `call` wait for a byte, and then takes it.
void show_awaited(std::string_view what, const Pair& pipe, const std::function<long()>& call) {
  later([&] { put(pipe.far, "x"); }), show(what, call());
  char byte = 0;
  must(read(pipe.near, &byte, 1));
}

void with_poll(const Pair& quiet, const Pair& busy) {
  std::array<pollfd, 4> entries{
      {{quiet.near, POLLIN, 9}, {-1, POLLIN, 9}, {busy.near, POLLIN, 9}, {busy.near, POLLRDNORM, 9}}};
  const auto show_entries = [&] {
    for (const pollfd& entry : entries) show("  events", entry.revents);
  };
  show("poll now", poll(entries.data(), 4, 0));
  show_timed("poll in vain", [&] { return poll(entries.data(), 4, 5); });
  show_timed("poll nothing", [&] { return poll(nullptr, 0, 5); });
  show_timed("ppoll in vain", [&] { return ppoll(entries.data(), 4, &kFiveMilliseconds, nullptr); });
  show_entries();
  show("ppoll with a bad time", ppoll(entries.data(), 4, &kBadTime, nullptr));
  show_awaited("poll", busy, [&] { return poll(entries.data(), 4, -1); });
  show_entries();
  show_awaited("ppoll", busy, [&] { return ppoll(entries.data(), 4, nullptr, nullptr); });
  show_awaited("fortified poll", busy, [&] { return __poll_chk(entries.data(), 4, 60'000, sizeof entries); });
  show_awaited("fortified ppoll", busy,
               [&] { return __ppoll_chk(entries.data(), 4, nullptr, nullptr, sizeof entries); });
  Pair ending = Pair::pipe();
  entries[0] = {ending.near, 0, 0};
  later([&] { ending.close_far(); }), show("poll for a hang-up", poll(entries.data(), 4, -1));
  entries[1].fd = 999;
  show("poll what is closed", poll(entries.data(), 4, -1));
  show_entries();
}

void with_select(const Pair& quiet, const Pair& busy) {
  fd_set reads;
  const auto both = [&] {
    FD_ZERO(&reads);
    FD_SET(quiet.near, &reads);
    FD_SET(busy.near, &reads);
    return &reads;
  };
  const auto show_set = [&] {
    show("  set", (FD_ISSET(quiet.near, &reads) ? 10 : 0) + (FD_ISSET(busy.near, &reads) ? 1 : 0));
  };
  timeval limit{.tv_sec = 0, .tv_usec = 5000};
  show_timed("select in vain", [&] { return select(FD_SETSIZE, both(), nullptr, nullptr, &limit); });
  show_set();
  show("  time left", limit.tv_usec);
  limit = {.tv_sec = 0, .tv_usec = 600'000'000};
  show_awaited("select", busy, [&] { return select(FD_SETSIZE, both(), nullptr, nullptr, &limit); });
  show_set();
  show("  minutes left", (limit.tv_sec + 59) / 60);
  show_awaited("pselect", busy, [&] { return pselect(FD_SETSIZE, both(), nullptr, nullptr, nullptr, nullptr); });
  show_set();
  show_awaited("select up to any limit", busy, [&] { return select(INT_MAX, both(), nullptr, nullptr, nullptr); });
  limit.tv_usec = -1;
  show("select with a bad time", select(FD_SETSIZE, both(), nullptr, nullptr, &limit));
  const int closed = Pair::pipe().near;
  FD_SET(closed, both());
  show("select what is closed", select(FD_SETSIZE, &reads, nullptr, nullptr, nullptr));
  show_set();
}

void with_epoll(const Pair& busy) {
  const Pair epoll(epoll_create1(0), -1);
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.u32 = 7}};
  must(epoll_ctl(epoll.near, EPOLL_CTL_ADD, busy.near, &event));
  event = {};
  show_timed("epoll_wait in vain", [&] { return epoll_wait(epoll.near, &event, 1, 5); });
  show_timed("epoll_pwait in vain", [&] { return epoll_pwait(epoll.near, &event, 1, 5, nullptr); });
  show_awaited("epoll_wait", busy, [&] { return epoll_wait(epoll.near, &event, 1, -1); });
  show("  data", event.data.u32);
  show_awaited("epoll_pwait", busy, [&] { return epoll_pwait(epoll.near, &event, 1, -1, nullptr); });
  show("not an epoll", epoll_wait(busy.near, &event, 1, -1));
  show("no room", epoll_wait(epoll.near, &event, 0, -1));
}

// A signal that is blocked but for the wait ends the wait.
void with_signal_mask() {
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigaction(SIGUSR1, &action, nullptr);
  sigset_t blocked;
  sigset_t usual;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  const auto signalling = [self = pthread_self()] { return later([self] { pthread_kill(self, SIGUSR1); }); };
  signalling(), show("ppoll under a mask", ppoll(nullptr, 0, nullptr, &usual));
  signalling(), show("pselect under a mask", pselect(0, nullptr, nullptr, nullptr, nullptr, &usual));
  epoll_event event{};
  signalling(), show("epoll_pwait under a mask", epoll_pwait(Pair(epoll_create1(0), -1).near, &event, 1, -1, &usual));
}

}  // namespace

void polling() {
  const Pair quiet = Pair::local(SOCK_STREAM);
  const Pair busy = Pair::pipe();
  with_poll(quiet, busy);
  with_select(quiet, busy);
  with_epoll(busy);
  with_signal_mask();
}

void sleeps() {
  show_timed("nanosleep", [] { return nanosleep(&kFiveMilliseconds, nullptr); });
  show_timed("usleep", [] { return usleep(5000); });
  show_timed("thrd_sleep", [] { return thrd_sleep(&kFiveMilliseconds, nullptr); });
  show("sleep", sleep(0));  // NOLINT(concurrency-mt-unsafe)
  show("a bad time", nanosleep(&kBadTime, nullptr));
  show_error("a bad time", clock_nanosleep(CLOCK_MONOTONIC, 0, &kBadTime, nullptr));
  show_error("a bad clock", clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &kFiveMilliseconds, nullptr));
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME}) {
    show_timed("for a time", [&] { return clock_nanosleep(clock, 0, &kFiveMilliseconds, nullptr); });
    timespec until{};
    clock_gettime(clock, &until);
    show_error("until now", clock_nanosleep(clock, TIMER_ABSTIME, &until, nullptr));
    until = from_now(clock, 5);
    show_error("until soon", clock_nanosleep(clock, TIMER_ABSTIME, &until, nullptr));
    show("  has come", has_come(clock, until) ? "yes" : "no");
  }
  show("sched_yield", sched_yield());
}

}  // namespace script
