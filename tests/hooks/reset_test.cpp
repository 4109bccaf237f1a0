// What a stop does to the calls of a library: it resets a connection, and leaves the rest waiting.

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cstring>

#include "stopped_calls.hpp"

namespace bobbin::test {
namespace {

using detail::WaitReason;

class StopResets : public InEachPlace {
 protected:
  /// `call` returns an error number.
  void expect_reset(WaitReason reason, const std::function<int()>& call) {
    int error = 0;
    stop_in(reason, [&] { error = call(); }).cancel_and_wait();
    EXPECT_EQ(error, ECONNRESET);
  }

  /// On this thread, which is no task. A SIGPIPE would end the test.
  static void expect_reset_for_good(int socket) {
    char byte = 0;
    iovec buffer{&byte, 1};
    msghdr message{};
    message.msg_iov = &buffer;
    message.msg_iovlen = 1;
    const int file = open("/proc/self/exe", O_RDONLY);
    for (int round = 0; round < 3; ++round) {
      const std::vector errors{error_if(read(socket, &byte, 1) < 0),
                               error_if(write(socket, &byte, 1) < 0),
                               error_if(readv(socket, &buffer, 1) < 0),
                               error_if(writev(socket, &buffer, 1) < 0),
                               error_if(recv(socket, &byte, 1, MSG_DONTWAIT | MSG_PEEK) < 0),
                               error_if(send(socket, &byte, 1, 0) < 0),
                               error_if(recvmsg(socket, &message, 0) < 0),
                               error_if(sendmsg(socket, &message, 0) < 0),
                               error_if(sendfile(socket, file, nullptr, 1) < 0)};
      EXPECT_THAT(errors, testing::Each(ECONNRESET));
    }
    close(file);
    pollfd entry{.fd = socket, .events = POLLIN, .revents = 0};
    EXPECT_EQ(poll(&entry, 1, 0), 1);
    EXPECT_EQ(entry.revents & (POLLIN | POLLHUP), POLLIN | POLLHUP);
  }

  /// `call` returns whether it has succeeded, which it can once `release` has been called.
  void expect_left_waiting(WaitReason reason, const std::function<bool()>& call, const std::function<void()>& release) {
    bool has_succeeded = false;
    std::atomic<detail::Parker*> parker = nullptr;
    std::atomic<bool> has_ended = false;
    Gate may_end;
    const Future<void> task = stop_in(reason, [&] {
      parker = &detail::current_parker();
      has_succeeded = call();
      EXPECT_FALSE(detail::has_cut_current_task());
      has_ended = true;
      may_end.wait();
    });
    EXPECT_TRUE(eventually([&] { return has_ended || parker.load()->ignores_stop(); }));
    release();
    may_end.open();
    task.cancel_and_wait();
    EXPECT_TRUE(has_succeeded) << name_of(reason);
  }

  void expect_read_left_waiting(int from, int peer) {
    expect_left_waiting(
        WaitReason::kReadable, [&] { return read_byte(from) == 'x'; }, [&] { EXPECT_EQ(write(peer, "x", 1), 1); });
  }
};
BOBBIN_IN_EACH_PLACE(StopResets);

std::vector<pollfd> to_read(const std::vector<int>& numbers) {
  std::vector<pollfd> entries;
  entries.reserve(numbers.size());
  for (const int number : numbers) entries.push_back({.fd = number, .events = POLLIN, .revents = 0});
  return entries;
}

TEST_P(StopResets, EitherEndOfAConnectionForGood) {
  for (const int domain : {AF_INET, AF_UNIX}) {
    for (const bool is_accepted : {false, true}) {
      const Connection connection(domain);
      const int end = is_accepted ? connection.far() : connection.near();
      expect_reset(WaitReason::kReadable, [&] { return error_if(read_byte(end) < 0); });
      expect_reset_for_good(end);
      EXPECT_EQ(error_if(connection.listener().connect_from(end) < 0), ECONNRESET);
    }
  }
}

TEST_P(StopResets, AWriteWhosePeerDoesNotTakeThePartForTheWhole) {
  const Connection connection;
  std::string bytes(1'000'000, 'x');
  const int room = 4096;
  setsockopt(connection.near(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  expect_reset(WaitReason::kWritable, [&] {
    while (write(connection.near(), bytes.data(), bytes.size()) > 0) {
    }
    return errno;
  });
  long size = 0;
  while ((size = read(connection.far(), bytes.data(), bytes.size())) > 0) {
  }
  EXPECT_EQ(error_if(size < 0), ECONNRESET);
}

TEST_P(StopResets, UnderEveryNumberAndForEveryWaiter) {
  for (const int domain : {AF_INET, AF_UNIX}) {
    const Connection connection(domain);
    const int duplicate = fcntl(connection.near(), F_DUPFD_CLOEXEC, 0);
    ParkWatch watch;
    auto bystander = start_virtual_thread([&] {
      watch.begin();
      for (int round = 0; round < 2; ++round) EXPECT_EQ(error_if(read_byte(connection.near()) < 0), ECONNRESET);
    });
    EXPECT_TRUE(watch.sees(WaitReason::kReadable));
    expect_reset(WaitReason::kReadable, [&] { return error_if(read_byte(duplicate) < 0); });
    bystander.join();
    close(duplicate);
  }
}

TEST_P(StopResets, AndRaisesNoSigpipeInATaskThatWritesMeanwhile) {
  for (const int domain : {AF_INET, AF_UNIX}) {
    const Connection connection(domain);
    const int duplicate = dup(connection.near());
    const std::string bytes(1000, 'x');
    ParkWatch watch;
    auto writer = start_virtual_thread([&] {
      watch.begin();
      for (int failures = 0; failures < 3;) {
        if (write(duplicate, bytes.data(), bytes.size()) >= 0) continue;
        EXPECT_EQ(errno, ECONNRESET);
        ++failures;
      }
    });
    EXPECT_TRUE(watch.sees(WaitReason::kWritable));
    expect_reset(WaitReason::kReadable, [&] { return error_if(read_byte(connection.near()) < 0); });
    writer.join();
    close(duplicate);
  }
}

TEST_P(StopResets, NotTheNextFileWithThatNumber) {
  const Connection connection;
  const SocketPair next;
  expect_reset(WaitReason::kReadable, [&] { return error_if(read_byte(connection.near()) < 0); });
  ASSERT_EQ(syscall(SYS_dup3, next.near(), connection.near(), 0), connection.near());  // unseen by the hooks
  next.send_to_near();
  shutdown(next.ends[1], SHUT_WR);
  EXPECT_EQ(read_byte(connection.near()), 'x');
  EXPECT_EQ(read_byte(connection.near()), 0);
}

TEST_P(StopResets, TheOneConnectionInAPollOrASelect) {
  const SocketPair wakeups;
  const Connection polled;
  std::vector<pollfd> entries = to_read({wakeups.near(), polled.near(), polled.listener().number(), -1, polled.near()});
  stop_in(WaitReason::kDescriptors, [&] { EXPECT_EQ(poll(entries.data(), entries.size(), -1), 2); }).cancel_and_wait();
  EXPECT_EQ(entries[1].revents, POLLIN | POLLERR | POLLHUP);
  expect_reset_for_good(polled.near());

  const Connection selected(AF_UNIX);
  fd_set reads{};
  FD_SET(wakeups.near(), &reads);
  FD_SET(selected.near(), &reads);
  stop_in(WaitReason::kDescriptors, [&] {
    EXPECT_EQ(select(FD_SETSIZE, &reads, nullptr, nullptr, nullptr), 1);
  }).cancel_and_wait();
  EXPECT_TRUE(FD_ISSET(selected.near(), &reads));
  expect_reset_for_good(selected.near());
}

TEST_P(StopResets, AConnectThatWaits) {
  for (const int domain : {AF_INET, AF_UNIX}) {
    const Listener full(domain, 0);
    const std::array clients{full.new_socket(), full.new_socket()};
    ASSERT_EQ(full.connect_from(clients[0]), 0);
    std::vector<pollfd> backlog = to_read({full.number()});
    ASSERT_EQ(poll(backlog.data(), 1, -1), 1);
    expect_reset(WaitReason::kWritable, [&] { return error_if(full.connect_from(clients[1]) < 0); });
    expect_reset_for_good(clients[1]);
    for (const int client : clients) close(client);
  }
}

TEST_P(StopResets, OnlyThoseThatAreStillConnectingInAPollOfSeveral) {
  const Connection established;
  const Listener full(AF_INET, 0);
  const std::array clients{full.new_socket(), full.new_socket(SOCK_NONBLOCK), full.new_socket(SOCK_NONBLOCK)};
  ASSERT_EQ(full.connect_from(clients[0]), 0);
  std::vector<pollfd> entries = to_read({full.number()});
  ASSERT_EQ(poll(entries.data(), 1, -1), 1);
  for (const int client : {clients[1], clients[2]}) ASSERT_EQ(error_if(full.connect_from(client) < 0), EINPROGRESS);
  entries = to_read({established.near(), clients[1], clients[2]});
  stop_in(WaitReason::kDescriptors, [&] { EXPECT_EQ(poll(entries.data(), entries.size(), -1), 2); }).cancel_and_wait();
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(clients[1], SOL_SOCKET, SO_ERROR, &error, &size);
  EXPECT_EQ(error, ECONNRESET);
  established.send_to_near();
  EXPECT_EQ(read_byte(established.near()), 'x');
  for (const int client : clients) close(client);
}

TEST_P(StopResets, AndThenLetsNoNewConnectionRepeatTheRequest) {
  const Connection connection;
  const int second = connection.listener().new_socket(SOCK_NONBLOCK);
  expect_reset(WaitReason::kReadable, [&] {
    EXPECT_EQ(read_byte(connection.near()), -1);
    int error = 0;
    EXPECT_THROW(with_timeout(1h, [&] { error = error_if(connection.listener().connect_from(second) < 0); }),
                 Cancelled);
    return error;
  });
  std::vector<pollfd> backlog = to_read({connection.listener().number()});
  EXPECT_EQ(poll(backlog.data(), 1, 0), 0);
  close(second);
}

TEST_P(StopResets, NoPipeSocketPairOrEventfd) {
  std::array<int, 2> ends{};
  for (const int type : {0, int{SOCK_STREAM}, int{SOCK_DGRAM}, int{SOCK_SEQPACKET}}) {
    ASSERT_EQ(type == 0 ? pipe(ends.data()) : socketpair(AF_UNIX, type, 0, ends.data()), 0);
    expect_read_left_waiting(ends[0], ends[1]);
    for (const int end : ends) close(end);
  }
  const int event = eventfd(0, 0);
  std::uint64_t count = 0;
  expect_left_waiting(
      WaitReason::kReadable, [&] { return read(event, &count, sizeof count) > 0; }, [&] { eventfd_write(event, 1); });
  close(event);
}

TEST_P(StopResets, NoStandardStream) {
  const Connection connection;
  const int input = dup(STDIN_FILENO);
  dup2(connection.near(), STDIN_FILENO);
  expect_read_left_waiting(STDIN_FILENO, connection.far());
  dup2(input, STDIN_FILENO);
  close(input);
}

TEST_P(StopResets, NoConnectionThatCameInAMessage) {
  const Connection connection;
  const SocketPair channel;
  char byte = 0;
  iovec buffer{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
  message.msg_iov = &buffer;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  cmsghdr& part = *CMSG_FIRSTHDR(&message);
  part.cmsg_len = CMSG_LEN(sizeof(int));
  part.cmsg_level = SOL_SOCKET;
  part.cmsg_type = SCM_RIGHTS;
  int number = connection.near();
  std::memcpy(CMSG_DATA(&part), &number, sizeof number);
  ASSERT_EQ(sendmsg(channel.ends[1], &message, 0), 1);
  ASSERT_EQ(recvmsg(channel.near(), &message, 0), 1);
  std::memcpy(&number, CMSG_DATA(&part), sizeof number);
  const int moved = fcntl(number, F_DUPFD_CLOEXEC, 0);
  close(number);
  for (int more = 0; more < 1100; ++more) {  // enough for those that have been closed to be forgotten
    number = socket(AF_UNIX, SOCK_STREAM, 0);
    std::memcpy(CMSG_DATA(&part), &number, sizeof number);
    ASSERT_EQ(sendmsg(channel.ends[1], &message, 0), 1);
    close(number);
    ASSERT_EQ(recvmsg(channel.near(), &message, 0), 1);
    std::memcpy(&number, CMSG_DATA(&part), sizeof number);
    close(number);
  }
  expect_read_left_waiting(moved, connection.far());
  close(moved);
}

TEST_P(StopResets, NothingInAnEventLoop) {
  const std::array<Connection, 2> connections{Connection(), Connection()};
  std::vector<pollfd> entries = to_read({connections[0].near(), connections[1].near()});
  expect_left_waiting(
      WaitReason::kDescriptors, [&] { return poll(entries.data(), 2, -1) == 1; },
      [&] { connections[0].send_to_near(); });
  EXPECT_EQ(read_byte(connections[0].near()), 'x');

  const int epoll = epoll_create1(0);
  epoll_event event{.events = EPOLLIN, .data = {}};
  ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, connections[1].near(), &event), 0);
  expect_left_waiting(
      WaitReason::kDescriptors, [&] { return epoll_wait(epoll, &event, 1, -1) == 1; },
      [&] { connections[1].send_to_near(); });
  EXPECT_EQ(read_byte(connections[1].near()), 'x');
  close(epoll);
}

TEST_P(StopResets, NoSleepWaitForAChildOrFileLock) {
  submit([] {
    const auto start = std::chrono::steady_clock::now();
    with_timeout(0s, [] { std::this_thread::sleep_for(20ms); });
    EXPECT_GE(std::chrono::steady_clock::now() - start, 20ms);
  }).get();

  std::array<std::string, 2> words{"sleep", "100"};
  const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  pid_t child = 0;
  ASSERT_EQ(posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ), 0);
  expect_left_waiting(
      WaitReason::kChild, [&] { return waitpid(child, nullptr, 0) == child; }, [&] { kill(child, SIGKILL); });

  const int holder = fileno(std::tmpfile());
  const int other = open(("/proc/self/fd/" + std::to_string(holder)).c_str(), O_RDONLY);
  ASSERT_EQ(flock(holder, LOCK_EX), 0);
  expect_left_waiting(
      WaitReason::kFileLock, [&] { return flock(other, LOCK_EX) == 0; }, [&] { flock(holder, LOCK_UN); });
  close(other);
}

}  // namespace
}  // namespace bobbin::test
