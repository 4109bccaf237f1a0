#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include <bobbin/bobbin.hpp>

#include "library/library.hpp"
#include "stopped_calls.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using detail::WaitReason;

class HookedStop : public InEachPlace {
 protected:
  /// `call` returns an error number. It is made twice: before the stop, and after.
  void expect_failure(WaitReason reason, const std::function<int()>& call) {
    std::array<int, 2> errors{};
    stop_in(reason, [&] {
      for (int& error : errors) error = call();
    }).cancel_and_wait();
    EXPECT_EQ(errors, (std::array{ECANCELED, ECANCELED})) << name_of(reason);
  }

  /// The same under CancellableCalls.
  void expect_stopped(WaitReason reason, const std::function<int()>& call) {
    expect_failure(reason, [&] {
      const CancellableCalls cancellable;
      return call();
    });
  }

  SocketPair sockets_;
};
BOBBIN_IN_EACH_PLACE(HookedStop);

TEST_P(HookedStop, CancellablyEndsAReadAndLeavesTheSocketUsable) {
  expect_stopped(WaitReason::kReadable, [&] { return error_if(read_byte(sockets_.near()) < 0); });
  sockets_.send_to_near();
  submit([&] { EXPECT_EQ(read_byte(sockets_.near()), 'x'); }).get();
}

TEST_P(HookedStop, CancellablyEndsAWaitForTheLowWaterMarkWhichGivesWhatHasCome) {
  const int mark = 4;
  ASSERT_EQ(setsockopt(sockets_.near(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark), 0);
  sockets_.send_to_near();
  std::vector<long> results;
  expect_stopped(WaitReason::kReadable, [&] {
    std::array<char, 8> bytes{};
    while (results.emplace_back(read(sockets_.near(), bytes.data(), bytes.size())) >= 0) {
    }
    return errno;
  });
  EXPECT_EQ(results, (std::vector<long>{1, -1, -1}));
}

TEST_P(HookedStop, CancellablyEndsAWriteWhichReportsItsProgress) {
  const std::string bytes(4'000'000, 'x');
  std::vector<long> results;
  expect_stopped(WaitReason::kWritable, [&] {
    while (results.emplace_back(write(sockets_.near(), bytes.data(), bytes.size())) >= 0) {
    }
    return errno;
  });
  EXPECT_GT(results.front(), 0);
  EXPECT_LT(results.front(), bytes.size());
  const int file = open("/proc/self/exe", O_RDONLY);
  expect_stopped(WaitReason::kWritable, [&] { return error_if(sendfile(sockets_.near(), file, nullptr, 100) < 0); });
  EXPECT_EQ(lseek(file, 0, SEEK_CUR), 0);
  close(file);
}

TEST_P(HookedStop, CancellablyEndsAnAcceptAndAConnect) {
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_EQ(bind(listener, generic, sizeof(sa_family_t)), 0);  // the kernel picks a name
  getsockname(listener, generic, &size);
  listen(listener, 0);
  expect_stopped(WaitReason::kReadable, [&] { return error_if(accept(listener, nullptr, nullptr) < 0); });
  ASSERT_EQ(connect(socket(AF_UNIX, SOCK_STREAM, 0), generic, size), 0);
  const int client = socket(AF_UNIX, SOCK_STREAM, 0);
  expect_stopped(WaitReason::kWritable, [&] { return error_if(connect(client, generic, size) < 0); });
}

TEST_P(HookedStop, CancellablyEndsEachKindOfPoll) {
  pollfd entry{.fd = sockets_.near(), .events = POLLIN, .revents = 0};
  expect_stopped(WaitReason::kDescriptors, [&] { return error_if(poll(&entry, 1, -1) < 0); });
  expect_stopped(WaitReason::kDescriptors, [&] { return error_if(select(0, nullptr, nullptr, nullptr, nullptr) < 0); });
  const int epoll = epoll_create1(0);
  epoll_event event{};
  expect_stopped(WaitReason::kDescriptors,
                 [&] { return error_if(epoll_pwait2(epoll, &event, 1, nullptr, nullptr) < 0); });
}

TEST_P(HookedStop, CancellablyEndsEachSleepWhichSaysWhatIsLeft) {
  const timespec hour{.tv_sec = 3600, .tv_nsec = 0};
  timespec left{};
  expect_stopped(WaitReason::kSleep, [&] { return error_if(nanosleep(&hour, &left) < 0); });
  EXPECT_GT(left.tv_sec, 3000);
  expect_stopped(WaitReason::kSleep, [&] { return clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, nullptr); });
  expect_stopped(WaitReason::kSleep, [&] { return error_if(usleep(3'600'000'000) < 0); });
  expect_stopped(WaitReason::kSleep, [&] { return error_if(sleep(3600) > 3000); });  // NOLINT(concurrency-mt-unsafe)
}

TEST_P(HookedStop, CancellablyEndsAWaitForAChildOrAFileLock) {
  std::array<std::string, 2> words{"sleep", "100"};
  const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  pid_t child = 0;
  ASSERT_EQ(posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ), 0);
  expect_stopped(WaitReason::kChild, [&] { return error_if(waitpid(child, nullptr, 0) < 0); });
  expect_stopped(WaitReason::kChild, [&] { return error_if(wait(nullptr) < 0); });
  kill(child, SIGKILL);
  EXPECT_EQ(wait(nullptr), child);

  const int holder = fileno(std::tmpfile());
  const int other = open(("/proc/self/fd/" + std::to_string(holder)).c_str(), O_RDONLY);
  ASSERT_EQ(flock(holder, LOCK_EX), 0);
  expect_stopped(WaitReason::kFileLock, [&] { return error_if(flock(other, LOCK_EX) < 0); });
}

TEST_P(HookedStop, CancellablyLeavesAConnectionUsable) {
  const Connection connection;
  expect_stopped(WaitReason::kReadable, [&] { return error_if(read_byte(connection.near()) < 0); });
  pollfd entry{.fd = connection.near(), .events = POLLIN, .revents = 0};
  expect_stopped(WaitReason::kDescriptors, [&] { return error_if(poll(&entry, 1, -1) < 0); });
  connection.send_to_near();
  EXPECT_EQ(read_byte(connection.near()), 'x');
}

TEST_P(HookedStop, CancellableCallsCoverTheirOwnTaskAndNoOther) {
  const auto sleep_is_cut = [] { return usleep(3'600'000'000) != 0; };
  const Executor in_place([](Job job) { job(); });
  submit([&] {
    const CancellableCalls cancellable;
    EXPECT_THROW(with_timeout(0s,
                              [&] {
                                in_place.execute([&] { EXPECT_EQ(usleep(1000), 0); });
                                static_cast<void>(CancellableCalls());
                                EXPECT_TRUE(sleep_is_cut());
                              }),
                 Timeout);
  }).get();

  submit([&] {
    const CancellableCalls cancellable;
    Latch begun(1);
    const auto stolen_sleep = [&] {
      const auto child = fork([&] {
        begun.count_down();
        EXPECT_TRUE(sleep_is_cut());
      });
      const StopShield shield;
      begun.wait();
    };
    EXPECT_THROW(with_timeout(0s, stolen_sleep), Timeout);
  }).get();

  ParkWatch watch;
  int error = 0;
  Future<void> offloaded = submit([&] {
    const CancellableCalls cancellable;
    offload([&] {
      watch.begin();
      error = error_if(usleep(3'600'000'000) < 0);
    });
  });
  EXPECT_TRUE(watch.sees(WaitReason::kSleep));
  offloaded.cancel_and_wait();
  EXPECT_EQ(error, ECANCELED);
}

TEST_P(HookedStop, FailsAnAcceptAndADatagramSocket) {
  const Listener listener(AF_INET, 1);
  expect_failure(WaitReason::kReadable, [&] { return error_if(accept(listener.number(), nullptr, nullptr) < 0); });
  const int datagrams = socket(AF_INET, SOCK_DGRAM, 0);
  expect_failure(WaitReason::kReadable, [&] { return error_if(read_byte(datagrams) < 0); });
  close(datagrams);
}

TEST_P(HookedStop, LeavesALookupBehind) {
  hold_lookups();
  addrinfo* answer = nullptr;
  expect_failure(WaitReason::kOffload,
                 [&] { return error_if(getaddrinfo("1.test", "80", nullptr, &answer) == EAI_SYSTEM); });
  let_lookups_finish();
  EXPECT_EQ(answer, nullptr);
}

TEST_P(HookedStop, LetsACallThatNeedNotWaitSucceed) {
  sockets_.send_to_near();
  std::stop_source stop;
  stop.request_stop();
  submit([&] {
    with_stop_token(stop.get_token(), [&] {
      EXPECT_EQ(read_byte(sockets_.near()), 'x');
      EXPECT_EQ(write(fileno(std::tmpfile()), "x", 1), 1);
      const StopShield shield;
      EXPECT_EQ(usleep(1000), 0);
    });
  }).get();
}

TEST_P(HookedStop, IsIgnoredByLocks) {
  std::mutex mutex;
  std::condition_variable condition;
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  std::stop_source stop;
  stop.request_stop();
  std::atomic<int> step{0};
  std::unique_lock held(mutex);
  ParkWatch watch;
  Future<void> task = submit([&] {
    watch.begin();
    with_stop_token(stop.get_token(), [&] {
      ++step;
      std::unique_lock lock(mutex);
      EXPECT_EQ(condition.wait_for(lock, 2ms, [] { return false; }), false);
      ++step;
      EXPECT_EQ(sem_wait(&semaphore), 0);
      ++step;
    });
  });
  for (const int expected : {1, 2}) {
    EXPECT_TRUE(eventually([&] { return step > expected || (step == expected && watch.is_waiting()); }));
    EXPECT_EQ(step, expected);
    expected == 1 ? held.unlock() : static_cast<void>(sem_post(&semaphore));
  }
  task.get();
}

TEST_P(HookedStop, OrTimeoutFreesTheThread) {
  ParkWatch watch;
  const Connection connection;
  Future<void> stuck = submit([&] {
    watch.begin();
    EXPECT_EQ(read_first_byte(connection.near(), 1), -1);
  });
  EXPECT_TRUE(watch.sees(WaitReason::kReadable));
  EXPECT_THROW(std::move(stuck).or_timeout(1ms).get(), Timeout);
  pool_.close();
  virtual_threads_.close();
}

TEST_P(HookedStop, TimeIsRealUnderAManualClock) {
  const ManualClock clock;
  submit([&] {
    EXPECT_EQ(usleep(2000), 0);
    EXPECT_EQ(poll(nullptr, 0, 2), 0);
  }).get();
}

}  // namespace
}  // namespace bobbin::test
