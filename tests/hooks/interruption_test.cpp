// Which threads a signal reaches, and which calls it ends.

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include <fmt/format.h>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/timer/with_timeout.hpp>

#include "base/blocking_system_call.hpp"
#include "base/owned_descriptor.hpp"
#include "base/system_files.hpp"
#include "fixture.hpp"

namespace bobbin::test {
namespace {

using detail::WaitReason;

class SignalDuringAWait : public testing::Test {
 protected:
  ~SignalDuringAWait() override { static_cast<void>(std::signal(SIGUSR1, SIG_DFL)); }

#ifdef BOBBIN_THREAD_SANITIZER
  void SetUp() override {
    if (__sanitizer_syscall_pre_impl_futex == nullptr) GTEST_SKIP() << "this TSan holds handlers back during a wait";
  }
#endif
};

class SignalOnAPool : public SignalDuringAWait {
 protected:
  static void install_handler(int flags) {
    struct sigaction action{};
    action.sa_handler = [](int) { is_handled = true; };
    action.sa_flags = flags;
    sigaction(SIGUSR1, &action, nullptr);
    is_handled = false;
  }

  /// Signals the worker once `call` waits, and then does `afterwards`. Returns the result, or errno negated.
  long signal_during(int flags, WaitReason reason, const std::function<long()>& call,
                     const std::function<void()>& afterwards = {}) {
    install_handler(flags);
    const pthread_t worker = pool_.submit([] { return pthread_self(); }).get();
    ParkWatch watch;
    auto outcome = pool_.submit([&] {
      watch.begin();
      const long result = call();
      return result >= 0 ? result : -errno;
    });
    EXPECT_TRUE(watch.sees(reason));
    pthread_kill(worker, SIGUSR1);
    EXPECT_TRUE(eventually([] { return is_handled.load(); }));
    if (afterwards) afterwards();
    return outcome.get();
  }

  void send_one_byte_at_a_time(int count) const {
    for (int sent = 0; sent < count; ++sent) {
      sockets_.send_to_near();
      EXPECT_TRUE(eventually([&] {
        int unread = 0;
        return ioctl(sockets_.near(), FIONREAD, &unread) == 0 && unread == 0;
      }));
    }
  }

  static inline std::atomic<bool> is_handled{false};
  const SocketPair sockets_;
  const std::function<long()> read_ = [this] { return read_byte(sockets_.near()); };
  ThreadPool pool_ = single_thread_executor();
};

TEST_F(SignalOnAPool, EndsARead) { EXPECT_EQ(signal_during(0, WaitReason::kReadable, read_), -EINTR); }

TEST_F(SignalOnAPool, LetsAReadGoOnUnderSaRestartUnlessItHasATimeout) {
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kReadable, read_, [&] { sockets_.send_to_near(); }), 'x');
  const timeval hour{.tv_sec = 3600, .tv_usec = 0};
  setsockopt(sockets_.near(), SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour);
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kReadable, read_), -EINTR);
}

TEST_F(SignalOnAPool, EndsATransferThatHasMadeProgressEvenUnderSaRestart) {
  std::vector<char> bytes(std::size_t{8} << 20U);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const detail::OwnedDescriptor reader(ends[0], "cannot open a pipe");
  const detail::OwnedDescriptor writer(ends[1], "cannot open a pipe");
  for (const int sink : {sockets_.near(), writer.get()}) {
    const long sent =
        signal_during(SA_RESTART, WaitReason::kWritable, [&] { return write(sink, bytes.data(), bytes.size()); });
    EXPECT_GT(sent, 0);
    EXPECT_LT(sent, std::ssize(bytes));
  }

  sockets_.send_to_near();
  const auto receive_two_bytes = [&] { return recv(sockets_.near(), bytes.data(), 2, MSG_WAITALL); };
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kReadable, receive_two_bytes), 1);

  sockets_.send_to_near();
  iovec buffer{bytes.data(), 1};
  std::array<mmsghdr, 2> messages{};
  for (mmsghdr& message : messages) message.msg_hdr.msg_iov = &buffer, message.msg_hdr.msg_iovlen = 1;
  const auto receive_two_messages = [&] { return recvmmsg(sockets_.near(), messages.data(), 2, 0, nullptr); };
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kReadable, receive_two_messages), 1);
}

TEST_F(SignalOnAPool, ThatTheFirstBytesRaiseEndsAWrite) {
  install_handler(SA_RESTART);
  const std::vector<char> bytes(std::size_t{8} << 20U);
  const auto write_with_notices = [&] {
    const f_owner_ex owner{.type = F_OWNER_TID, .pid = gettid()};
    EXPECT_EQ(fcntl(sockets_.ends[1], F_SETOWN_EX, &owner), 0);
    EXPECT_EQ(fcntl(sockets_.ends[1], F_SETSIG, SIGUSR1), 0);
    EXPECT_EQ(fcntl(sockets_.ends[1], F_SETFL, O_ASYNC), 0);
    const long sent = write(sockets_.near(), bytes.data(), bytes.size());
    fcntl(sockets_.ends[1], F_SETFL, 0);
    return sent;
  };
  const long sent = pool_.submit(write_with_notices).get();
  EXPECT_GT(sent, 0);
  EXPECT_LT(sent, std::ssize(bytes));
}

TEST_F(SignalOnAPool, ThatARestartHasPassedOverEndsNoLaterPartOfTheCall) {
  std::array<char, 2> bytes{};
  const auto receive = [&] { return recv(sockets_.near(), bytes.data(), bytes.size(), MSG_WAITALL); };
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kReadable, receive, [&] { send_one_byte_at_a_time(2); }), 2);
}

TEST_F(SignalOnAPool, EndsAPollAndASleepEvenUnderSaRestart) {
  pollfd entry{.fd = sockets_.near(), .events = POLLIN, .revents = 0};
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kDescriptors, [&] { return poll(&entry, 1, 3'600'000); }), -EINTR);
  const timespec hour{.tv_sec = 3600, .tv_nsec = 0};
  timespec left{};
  EXPECT_EQ(signal_during(SA_RESTART, WaitReason::kSleep, [&] { return nanosleep(&hour, &left); }), -EINTR);
  EXPECT_GT(left.tv_sec, 3000);
}

TEST_F(SignalOnAPool, EndsAWaitForAFileLock) {
  const detail::OwnedDescriptor holder(memfd_create("lock", MFD_CLOEXEC), "cannot create a file");
  const detail::OwnedDescriptor other(open(fmt::format("/proc/self/fd/{}", holder.get()).c_str(), O_RDONLY), "reopen");
  ASSERT_EQ(flock(holder.get(), LOCK_EX), 0);
  EXPECT_EQ(signal_during(0, WaitReason::kFileLock, [&] { return flock(other.get(), LOCK_EX); }), -EINTR);
}

TEST_F(SignalOnAPool, EndsAWaitForAChild) {
  const pid_t child = ::fork();
  if (child == 0) _exit(read_() == 'x' ? 0 : 1);
  EXPECT_EQ(signal_during(0, WaitReason::kChild, [&] { return waitpid(child, nullptr, 0); }), -EINTR);
  sockets_.send_to_near();
  EXPECT_EQ(waitpid(child, nullptr, 0), child);
}

TEST_F(SignalOnAPool, ThatHasBeenHandledEndsNoLaterCall) {
  const auto read_and_sleep = [&] { return read_(), static_cast<void>(raise(SIGUSR1)), usleep(1000); };
  EXPECT_EQ(signal_during(0, WaitReason::kReadable, read_and_sleep), 0);
}

using SignalOnAPlainThread = SignalDuringAWait;

TEST_F(SignalOnAPlainThread, RunsItsHandlerWhileTheThreadWaitsForASemaphore) {
  static sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&semaphore); };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  ParkWatch watch;
  std::thread waiter([&] {
    watch.begin();
    EXPECT_EQ(sem_wait(&semaphore), 0);
  });
  EXPECT_TRUE(eventually([&] { return watch.is_waiting(); }));
  pthread_kill(waiter.native_handle(), SIGUSR1);
  waiter.join();
}

using SignalMasks = OnOneCarrier;

TEST_F(SignalMasks, OfTheRuntimesHelperThreadsLetNoSignalOfTheProgramsIn) {
  using namespace std::chrono_literals;
  const SocketPair sockets;
  pollfd entry{.fd = sockets.near(), .events = POLLIN, .revents = 0};
  with_timeout(1h, [&] { return poll(&entry, 1, 1); });
  run([] {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable().wait_for(lock, 1ms);
  });
  for (const std::string name : {"watchdog", "helper", "sweeper", "control"}) {
    std::string status;
    ASSERT_TRUE(eventually([&] {
      return std::ranges::any_of(detail::list_folder("/proc/self/task"), [&](const std::string& thread) {
        status = detail::read_system_file("/proc/self/task/" + thread + "/status");
        return status.starts_with("Name:\tbobbin-" + name.substr(0, 8));
      });
    })) << name;
    const auto blocked = std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGCHLD}) EXPECT_EQ((blocked >> (signal - 1)) & 1U, 1) << name;
  }
}

}  // namespace
}  // namespace bobbin::test
