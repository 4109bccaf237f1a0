#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <bobbin/net/tcp_listener.hpp>
#include <bobbin/offload/offload.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/sync/latch.hpp>

#include "fixture.hpp"
#include "hooks/io/kept_error.hpp"
#include "support/process.hpp"

namespace bobbin::test {
namespace {

class HookedDescriptors : public OnOneCarrier {
 protected:
  // Starts `call`, and returns once it has parked.
  VirtualThread start_parked(detail::WaitReason reason, std::function<void()> call) {
    const auto watch = std::make_shared<ParkWatch>();
    auto thread = start([watch, call = std::move(call)] {
      watch->begin();
      call();
    });
    EXPECT_TRUE(watch->sees(reason));
    return thread;
  }

  SocketPair old_;
  SocketPair new_;
};

TEST_F(HookedDescriptors, AReaderNeverGetsTheBytesOfTheNumbersNextSocket) {
  new_.send_to_near('n');
  for (const bool closes_first : {true, false}) {
    const int number = fcntl(old_.near(), F_DUPFD, 500);  // the watchdog may take a low one as soon as it is free
    auto reader = start_parked(detail::WaitReason::kReadable, [&] {
      EXPECT_EQ(read_byte(number), -1);
      EXPECT_EQ(errno, EBADF);
    });
    run([&] {  // on the reader's carrier, so the reader comes back only when the number has been reused
      if (closes_first) close(number);
      EXPECT_EQ(closes_first ? fcntl(new_.near(), F_DUPFD, number) : dup2(new_.near(), number), number);
    });
    reader.join();
    close(number);
  }
  EXPECT_EQ(read_byte(new_.near()), 'n');
}

TEST_F(HookedDescriptors, AKeptErrorStaysWithItsOwnSocket) {
  const auto borrow = [&] { return detail::Descriptor::borrow(old_.near()).value_or(detail::Descriptor()); };
  const detail::Descriptor replaced = borrow();
  ASSERT_EQ(dup2(new_.near(), old_.near()), old_.near());
  const detail::Descriptor present = borrow();

  detail::keep_error(replaced, -ECONNRESET);
  EXPECT_EQ(detail::take_error(present), 0);

  detail::keep_error(present, -ETIMEDOUT);
  EXPECT_EQ(detail::take_error(replaced), -EBADF);
  EXPECT_EQ(detail::take_error(present), -ETIMEDOUT);
  EXPECT_EQ(detail::take_error(present), 0);
}

TEST_F(HookedDescriptors, CloseEndsAPollAndASelect) {
  const int number = dup(old_.near());
  auto poller = start_parked(detail::WaitReason::kDescriptors, [&] {
    std::array<pollfd, 2> entries{{{new_.near(), POLLIN, 0}, {number, POLLIN, 0}}};
    EXPECT_EQ(poll(entries.data(), 2, -1), 1);
    EXPECT_EQ(entries[1].revents, POLLNVAL);
  });
  auto selector = start_parked(detail::WaitReason::kDescriptors, [&] {
    fd_set reads{};
    FD_SET(number, &reads);
    EXPECT_EQ(select(number + 1, &reads, nullptr, nullptr, nullptr), -1);
    EXPECT_EQ(errno, EBADF);
  });
  run([&] { EXPECT_EQ(fclose(fdopen(number, "r")), 0); });
  poller.join();
  selector.join();
}

TEST_F(HookedDescriptors, DuplicatingOrClosingADuplicateDisturbsNoReader) {
  auto reader = start_parked(detail::WaitReason::kReadable, [&] { EXPECT_EQ(read_byte(old_.near()), 'x'); });
  close(dup(old_.near()));
  EXPECT_EQ(dup2(old_.near(), old_.near()), old_.near());
  EXPECT_EQ(dup2(999, old_.near()), -1);
  old_.send_to_near();
  reader.join();
}

TEST_F(HookedDescriptors, ANumberThatIsClosedUnseenServesAnyKindOfFileNext) {
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  const int file = fileno(std::tmpfile());
  ASSERT_EQ(pwrite(file, "ff", 2, 0), 2);
  const int number = dup(file);
  const auto read_next = [&](int source, int sink) {
    ASSERT_EQ(syscall(SYS_dup3, source, number, 0), number);
    if (sink < 0) {
      run([&] { EXPECT_EQ(read_byte(number), 'f'); });
      return;
    }
    auto reader = start_parked(detail::WaitReason::kReadable, [&] { EXPECT_EQ(read_byte(number), 'x'); });
    EXPECT_EQ(write(sink, "x", 1), 1);
    reader.join();
  };
  read_next(old_.near(), old_.ends[1]);
  read_next(new_.near(), new_.ends[1]);
  read_next(pipe_ends[0], pipe_ends[1]);
  read_next(file, -1);
  read_next(old_.near(), old_.ends[1]);
  read_next(file, -1);
  read_next(new_.near(), new_.ends[1]);
}

TEST_F(HookedDescriptors, AcceptorsOnSeveralCarriersNeverBlock) {
  constexpr int kClients = 200;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  listen(listener, kClients);
  Scheduler other({.carriers = 1, .max_spares = 0});
  Latch accepted(kClients);
  const auto accept_all = [&] {
    for (int client = 0; (client = accept(listener, nullptr, nullptr)) >= 0; accepted.count_down()) close(client);
    EXPECT_EQ(errno, ECANCELED);  // an acceptor that blocked in the kernel would never get this
  };
  const std::array acceptors{start(accept_all), other.start(accept_all), start(accept_all), other.start(accept_all)};
  for (int client = 0; client < kClients; ++client) TcpStream::connect("127.0.0.1", ntohs(address.sin_port)).close();
  accepted.wait();
}

TEST_F(HookedDescriptors, RotatingALogFailsNoWrite) {
  if (detail::kThreadSanitizer) GTEST_SKIP() << "it calls this a race on the descriptor";
  const std::array<FILE*, 2> logs{std::tmpfile(), std::tmpfile()};
  const int file = dup(fileno(logs[0]));
  std::atomic<bool> is_done = false;
  std::jthread rotator([&] {
    for (std::size_t turn = 0; !is_done; ++turn) EXPECT_EQ(dup2(fileno(logs.at(turn % 2)), file), file);
  });
  constexpr int kWrites = 5000;
  run([&] {
    for (int count = 0; count < kWrites; ++count) EXPECT_EQ(write(file, "x", 1), 1);
  });
  is_done = true;
  rotator.join();
  EXPECT_EQ(lseek(fileno(logs[0]), 0, SEEK_END) + lseek(fileno(logs[1]), 0, SEEK_END), kWrites);
}

TEST_F(HookedDescriptors, WithNoDescriptorLeftForAPollerAWaitStillEnds) {
  auto pool = single_thread_executor();
  pool.prestart_core_threads();
  const LoweredLimit no_descriptors(RLIMIT_NOFILE, 0);
  ParkWatch watch;
  auto byte = pool.submit([&] { return watch.begin(), read_byte(old_.near()); });
  EXPECT_TRUE(watch.sees(detail::WaitReason::kReadable));
  old_.send_to_near();
  EXPECT_EQ(byte.get(), 'x');
}

TEST_F(HookedDescriptors, ALoopOfReadyCallsLetsOthersRun) {
  std::atomic<bool> is_looping{false};
  std::atomic<bool> has_run{false};
  auto looper = start([&] {
    for (is_looping = true; !has_run;) {
      old_.send_to_near();
      EXPECT_EQ(read_byte(old_.near()), 'x');
    }
  });
  EXPECT_TRUE(eventually([&] { return is_looping.load(); }));
  run([&] { has_run = true; });
}

}  // namespace
}  // namespace bobbin::test
