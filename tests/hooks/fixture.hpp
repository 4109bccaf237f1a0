#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <vector>

#include <gtest/gtest.h>

#include <bobbin/vthread/scheduler.hpp>

#include "base/platform_thread.hpp"
#include "park/parker.hpp"
#include "support/waiting.hpp"

#if !__GLIBC_PREREQ(2, 35)
extern "C" int epoll_pwait2(int, epoll_event*, int, const timespec*, const sigset_t*);  // the hooks define it
#endif

namespace bobbin::test {

/// One carrier and no spares, so that a test hangs if a wait fails to park.
class OnOneCarrier : public testing::Test {
 protected:
  [[nodiscard]] VirtualThread start(std::function<void()> body) { return scheduler_.start(std::move(body)); }

  void run(std::function<void()> body) { start(std::move(body)).join(); }

  /// Runs `body(index)` on `count` threads at once.
  void run_many(int count, const std::function<void(int)>& body) {
    std::vector<VirtualThread> threads(count);
    for (int index = 0; index < count; ++index) threads[index] = start([&body, index] { body(index); });
    for (VirtualThread& thread : threads) thread.join();
  }

  Scheduler scheduler_{{.name = "test", .carriers = 1, .max_spares = 0}};
};

/// Lets one thread see that another has parked.
class ParkWatch {
 public:
  /// For the thread to be watched, just before the call that parks.
  void begin() {
    const detail::ThreadContext& context = detail::current_context();
    kernel_id_ = context.is_virtual && context.pins == 0 ? 0 : gettid();
    parker_ = &detail::current_parker();
  }

  [[nodiscard]] bool sees(detail::WaitReason reason) const {
    return eventually([&] { return parker_ != nullptr && parker_.load()->wait_reason() == reason; });
  }

  /// Whether it waits now. For a lock, a thread that cannot park sleeps in the kernel, and its parker shows nothing.
  [[nodiscard]] bool is_waiting() const {
    if (parker_ == nullptr) return false;
    if (kernel_id_ != 0) return detail::is_runnable(kernel_id_) == false;
    return parker_.load()->wait_reason() != detail::WaitReason::kNone;
  }

 private:
  std::atomic<pid_t> kernel_id_{0};  // 0 for a thread that can park
  std::atomic<detail::Parker*> parker_{nullptr};
};

struct SocketPair {
  SocketPair() { EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0); }
  SocketPair(const SocketPair&) = delete;
  SocketPair& operator=(const SocketPair&) = delete;
  ~SocketPair() {
    for (const int end : ends) close(end);
  }

  [[nodiscard]] int near() const { return ends[0]; }
  void send_to_near(char byte = 'x') const { EXPECT_EQ(write(ends[1], &byte, 1), 1); }

  std::array<int, 2> ends{};
};

inline long read_byte(int descriptor) {
  char byte = 0;
  const long result = read(descriptor, &byte, 1);
  return result == 1 ? byte : result;
}

}  // namespace bobbin::test
