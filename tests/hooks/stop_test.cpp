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

#include "fixture.hpp"
#include "library/library.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;
using detail::WaitReason;

enum class Place { kVirtualThread, kPinnedThread, kPoolWorker };
constexpr std::array kPlaceNames{"Virtual", "Pinned", "Pool"};

class HookedStop : public testing::TestWithParam<Place> {
 protected:
  Future<void> submit(std::function<void()> task) {
    if (GetParam() == Place::kPoolWorker) return pool_.submit(std::move(task));
    return virtual_threads_.submit([task = std::move(task), is_pinned = GetParam() == Place::kPinnedThread] {
      std::optional<PinGuard> pin;
      if (is_pinned) pin.emplace();
      task();
    });
  }

  /// `call` returns an error number. It is made twice: before the stop, and after.
  void expect_stopped(WaitReason reason, const std::function<int()>& call) {
    ParkWatch watch;
    std::array<int, 2> errors{};
    Future<void> task = submit([&] {
      watch.begin();
      for (int& error : errors) error = call();
    });
    EXPECT_TRUE(watch.sees(reason)) << name_of(reason);
    task.cancel_and_wait();
    EXPECT_EQ(errors, (std::array{ECANCELED, ECANCELED})) << name_of(reason);
  }

  static int error_if(bool failed) { return failed ? errno : 0; }

  Scheduler scheduler_{{.carriers = 1, .max_spares = 0}};
  VirtualThreadExecutor virtual_threads_ = virtual_thread_per_task_executor({.scheduler = &scheduler_});
  ThreadPool pool_ = single_thread_executor();
  SocketPair sockets_;
};
INSTANTIATE_TEST_SUITE_P(On, HookedStop,
                         testing::Values(Place::kVirtualThread, Place::kPinnedThread, Place::kPoolWorker),
                         [](const auto& place) { return kPlaceNames.at(place.index); });

TEST_P(HookedStop, EndsAReadAndLeavesTheSocketUsable) {
  expect_stopped(WaitReason::kReadable, [&] { return error_if(read_byte(sockets_.near()) < 0); });
  sockets_.send_to_near();
  submit([&] { EXPECT_EQ(read_byte(sockets_.near()), 'x'); }).get();
}

TEST_P(HookedStop, EndsAWaitForTheLowWaterMarkWhichGivesWhatHasCome) {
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

TEST_P(HookedStop, EndsAWriteWhichReportsItsProgress) {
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

TEST_P(HookedStop, EndsAnAcceptAndAConnect) {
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

TEST_P(HookedStop, EndsEachKindOfPoll) {
  pollfd entry{.fd = sockets_.near(), .events = POLLIN, .revents = 0};
  expect_stopped(WaitReason::kDescriptors, [&] { return error_if(poll(&entry, 1, -1) < 0); });
  expect_stopped(WaitReason::kDescriptors, [&] { return error_if(select(0, nullptr, nullptr, nullptr, nullptr) < 0); });
  const int epoll = epoll_create1(0);
  epoll_event event{};
  expect_stopped(WaitReason::kDescriptors,
                 [&] { return error_if(epoll_pwait2(epoll, &event, 1, nullptr, nullptr) < 0); });
}

TEST_P(HookedStop, EndsEachSleepWhichSaysWhatIsLeft) {
  const timespec hour{.tv_sec = 3600, .tv_nsec = 0};
  timespec left{};
  expect_stopped(WaitReason::kSleep, [&] { return error_if(nanosleep(&hour, &left) < 0); });
  EXPECT_GT(left.tv_sec, 3000);
  expect_stopped(WaitReason::kSleep, [&] { return clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, nullptr); });
  expect_stopped(WaitReason::kSleep, [&] { return error_if(usleep(3'600'000'000) < 0); });
  expect_stopped(WaitReason::kSleep, [&] { return error_if(sleep(3600) > 3000); });  // NOLINT(concurrency-mt-unsafe)
}

TEST_P(HookedStop, EndsAWaitForAChildOrAFileLock) {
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

TEST_P(HookedStop, LeavesALookupBehind) {
  hold_lookups();
  addrinfo* answer = nullptr;
  expect_stopped(WaitReason::kOffload,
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
  Future<void> task = submit([&] {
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
    EXPECT_TRUE(eventually([&] { return step >= expected; }));
    std::this_thread::sleep_for(5ms);
    EXPECT_EQ(step, expected);
    expected == 1 ? held.unlock() : static_cast<void>(sem_post(&semaphore));
  }
  task.get();
}

TEST_P(HookedStop, OrTimeoutFreesTheThread) {
  ParkWatch watch;
  Future<void> stuck = submit([&] {
    watch.begin();
    EXPECT_EQ(read_first_byte(sockets_.near(), 1), -1);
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
