// Cases where a blocking call that is built from non-blocking attempts and waits could behave unlike libc's.

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <deque>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include "base/owned_descriptor.hpp"
#include "base/system_files.hpp"
#include "fixture.hpp"
#include "library/library.hpp"

namespace bobbin::test {
namespace {

// The kernel lets 500 paths through two nested epoll instances lead to one file.
class HookedEpolls : public OnOneCarrier {
 protected:
  HookedEpolls() {
    while (epolls_.size() < 600) epolls_.emplace_back(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance");
  }

  [[nodiscard]] int add_shared_file_to(int epoll) const {
    epoll_event event{.events = EPOLLIN, .data = {}};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, shared_.get(), &event) == 0 ? 0 : errno;
  }

  /// Returns once the thread waits for its one event.
  [[nodiscard]] VirtualThread start_waiter(int epoll) {
    ParkWatch watch;
    VirtualThread waiter = start([&watch, epoll] {
      watch.begin();
      epoll_event event{};
      EXPECT_EQ(epoll_wait(epoll, &event, 1, -1), 1);
    });
    EXPECT_TRUE(watch.sees(detail::WaitReason::kDescriptors));
    return waiter;
  }

  /// Whether it is nested: the kernel lists the members of each instance.
  [[nodiscard]] static bool is_in_any_epoll(int number) {
    for (const std::string& name : detail::list_folder("/proc/self/fdinfo")) {
      const std::string members = detail::read_system_file("/proc/self/fdinfo/" + name);
      if (members.find(fmt::format("tfd: {:8} ", number)) != std::string::npos) return true;
    }
    return false;
  }

  detail::OwnedDescriptor shared_{eventfd(0, EFD_CLOEXEC), "cannot create an eventfd"};
  std::deque<detail::OwnedDescriptor> epolls_;
};

TEST_F(HookedEpolls, OneFileCanBeAddedToAllAfterTheyHaveBeenAwaited) {
  run([&] {
    for (const detail::OwnedDescriptor& epoll : epolls_) {
      epoll_event event{};
      EXPECT_EQ(epoll_wait(epoll.get(), &event, 1, 1), 0);
    }
  });
  EXPECT_TRUE(is_in_any_epoll(epolls_.front().get()));
  for (const detail::OwnedDescriptor& epoll : epolls_) ASSERT_EQ(add_shared_file_to(epoll.get()), 0);
}

TEST_F(HookedEpolls, OneThatIsClosedIsNotKeptNestedByItsDuplicate) {
  const int epoll = epolls_.front().get();
  const int duplicate = dup(epoll);
  epoll_event event{};
  run([&] { EXPECT_EQ(epoll_wait(duplicate, &event, 1, 1), 0); });
  EXPECT_TRUE(is_in_any_epoll(duplicate));
  close(duplicate);
  EXPECT_FALSE(is_in_any_epoll(duplicate));
}

TEST_F(HookedEpolls, ASchedulerThatHasEndedIsNotAskedToUndoItsNesting) {
  const int epoll = epolls_.front().get();
  epoll_event event{};
  Scheduler({.carriers = 1}).start([&] { EXPECT_EQ(epoll_wait(epoll, &event, 1, 1), 0); }).join();
  EXPECT_FALSE(is_in_any_epoll(epoll));
  EXPECT_EQ(epoll_ctl(shared_.get(), EPOLL_CTL_ADD, epoll, &event), -1);
  EXPECT_EQ(errno, EINVAL);
}

TEST_F(HookedEpolls, AWaiterStillGetsEventsAfterAnotherHasLeft) {
  const int epoll = epolls_.front().get();
  ASSERT_EQ(add_shared_file_to(epoll), 0);
  VirtualThread waiter = start_waiter(epoll);
  run([&] {
    epoll_event event{};
    EXPECT_EQ(epoll_wait(epoll, &event, 1, 1), 0);
  });
  EXPECT_TRUE(is_in_any_epoll(epoll));
  eventfd_write(shared_.get(), 1);
  waiter.join();
}

TEST_F(HookedEpolls, OneFileCanBeAddedToAllWhileTheyAreAwaited) {
  std::vector<VirtualThread> waiters;
  waiters.reserve(epolls_.size());
  for (const detail::OwnedDescriptor& epoll : epolls_) waiters.push_back(start_waiter(epoll.get()));
  for (const detail::OwnedDescriptor& epoll : epolls_) ASSERT_EQ(add_shared_file_to(epoll.get()), 0);
  eventfd_write(shared_.get(), 1);
  for (VirtualThread& waiter : waiters) waiter.join();
}

// Through three instances, it lets 100.
TEST_F(HookedEpolls, OneFileCanBeAddedToAllThatTheProgramHasNestedInAwaitedOnes) {
  std::vector<VirtualThread> waiters;
  for (std::size_t outer = 0; outer < epolls_.size(); outer += 2) {
    epoll_event event{.events = EPOLLIN, .data = {}};
    EXPECT_EQ(epoll_ctl(epolls_[outer].get(), EPOLL_CTL_ADD, epolls_[outer + 1].get(), &event), 0);
    waiters.push_back(start_waiter(epolls_[outer].get()));
  }
  for (std::size_t inner = 1; inner < epolls_.size(); inner += 2)
    ASSERT_EQ(add_shared_file_to(epolls_[inner].get()), 0);
  eventfd_write(shared_.get(), 1);
  for (VirtualThread& waiter : waiters) waiter.join();
}

using HookedDevices = OnOneCarrier;

// The kernel cuts an attempt short when another thread wants the CPU, so every CPU gets one that does.
TEST_F(HookedDevices, AnEndlessOneFillsTheWholeBuffer) {
  std::vector<std::jthread> rivals(std::thread::hardware_concurrency());
  for (std::jthread& rival : rivals) {
    rival = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) usleep(50);
    });
  }
  run([] {
    for (const char* path : {"/dev/zero", "/dev/full", "/dev/urandom"}) {
      const detail::OwnedDescriptor device(open(path, O_RDONLY | O_CLOEXEC), path);
      std::vector<char> buffer(scaled(32 << 20));
      for (int turn = 0; turn < 3; ++turn) {
        EXPECT_EQ(read(device.get(), buffer.data(), buffer.size()), std::ssize(buffer)) << path;
      }
    }
  });
}

class HookedConnect : public OnOneCarrier {
 protected:
  /// The error of a connect() that goes on in the background, or 0.
  int connect_while(void (*meanwhile)(), const std::function<void()>& once_parked = {}) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    listener.emplace(socket(AF_UNIX, SOCK_STREAM, 0), "cannot open a socket");
    EXPECT_EQ(bind(listener->get(), generic, sizeof address.sun_family), 0);  // the kernel picks a name
    EXPECT_EQ(getsockname(listener->get(), generic, &size), 0);
    EXPECT_EQ(listen(listener->get(), 1), 0);
    client.emplace(socket(AF_UNIX, SOCK_STREAM, 0), "cannot open a socket");
    slow_down_next_connect(meanwhile);
    int error = 0;
    ParkWatch watch;
    VirtualThread caller = start([&] {
      watch.begin();
      error = connect(client->get(), generic, size) == 0 ? 0 : errno;
    });
    if (once_parked) {
      EXPECT_TRUE(watch.sees(detail::WaitReason::kWritable));
      once_parked();
    }
    caller.join();
    return error;
  }

  /// A socket that is still connecting is not writable.
  static void make_client_unwritable() {
    const std::array<char, 4096> bytes{};
    while (send(client->get(), bytes.data(), bytes.size(), MSG_DONTWAIT) > 0) continue;
  }

  static inline std::optional<detail::OwnedDescriptor> listener;
  static inline std::optional<detail::OwnedDescriptor> client;
};

TEST_F(HookedConnect, SucceedsOnAProtocolThatAnswersASecondCallWithEisconn) {
  EXPECT_EQ(connect_while([] {}), 0);
}

TEST_F(HookedConnect, GivesTheSocketsErrorAndDoesNotConnectAgain) {
  EXPECT_EQ(connect_while([] { listener.reset(); }), ECONNRESET);
}

TEST_F(HookedConnect, WaitsForTheOutcome) {
  EXPECT_EQ(connect_while(make_client_unwritable, [] { listener.reset(); }), ECONNRESET);
}

using HookedChildren = OnOneCarrier;

TEST_F(HookedChildren, AWaitForAnExitSeesTheStopOfAChildThatAsksToBeTracedLater) {
  const SocketPair go;
  ParkWatch watch;
  int status = 0;
  auto tracer = start([&] {
    const pid_t child = ::fork();
    if (child == 0) {
      read_byte(go.near());
      if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0) kill(getpid(), SIGSTOP);
      _exit(0);
    }
    watch.begin();
    EXPECT_EQ(waitpid(child, &status, 0), child);
    if (!WIFSTOPPED(status)) return;
    kill(child, SIGKILL);
    EXPECT_EQ(waitpid(child, nullptr, 0), child);
  });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kChild));
  go.send_to_near();
  tracer.join();
  if (status == 0) GTEST_SKIP() << "this machine allows no ptrace";
  EXPECT_TRUE(WIFSTOPPED(status));
}

}  // namespace
}  // namespace bobbin::test
