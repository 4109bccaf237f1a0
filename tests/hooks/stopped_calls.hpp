#pragma once

#include <netinet/in.h>

#include <array>
#include <cerrno>
#include <functional>
#include <optional>

#include <bobbin/bobbin.hpp>

#include "fixture.hpp"
#include "support/tasks.hpp"

// What the tests of stops in hooked calls share.

namespace bobbin::test {

enum class Place { kVirtualThread, kPinnedThread, kPoolWorker };
inline constexpr std::array kPlaceNames{"Virtual", "Pinned", "Pool"};

class InEachPlace : public FailsOnUncaught<testing::TestWithParam<Place>> {
 protected:
  Future<void> submit(std::function<void()> task) {
    if (GetParam() == Place::kPoolWorker) return pool_.submit(std::move(task));
    return virtual_threads_.submit([task = std::move(task), is_pinned = GetParam() == Place::kPinnedThread] {
      std::optional<PinGuard> pin;
      if (is_pinned) pin.emplace();
      task();
    });
  }

  /// Submits `task`, and cancels it once it waits for `reason`.
  Future<void> stop_in(detail::WaitReason reason, std::function<void()> task) {
    Future<void> future = submit([this, task = std::move(task)] {
      watch_->begin();
      task();
    });
    EXPECT_TRUE(watch_->sees(reason)) << name_of(reason);
    watch_.emplace();
    future.cancel();
    return future;
  }

  static int error_if(bool failed) { return failed ? errno : 0; }

  std::optional<ParkWatch> watch_{std::in_place};
  Scheduler scheduler_{{.carriers = 1, .max_spares = 0}};
  VirtualThreadExecutor virtual_threads_ = virtual_thread_per_task_executor({.scheduler = &scheduler_});
  ThreadPool pool_ = single_thread_executor();
};

#define BOBBIN_IN_EACH_PLACE(suite)                                                                          \
  INSTANTIATE_TEST_SUITE_P(On, suite,                                                                        \
                           testing::Values(Place::kVirtualThread, Place::kPinnedThread, Place::kPoolWorker), \
                           [](const auto& place) { return kPlaceNames.at(place.index); })

/// On loopback or, for AF_UNIX, under a name that the kernel picks.
class Listener : detail::Immovable {
 public:
  Listener(int domain, int backlog) : number_(socket(domain, SOCK_STREAM, 0)) {
    address_.ss_family = static_cast<sa_family_t>(domain);
    if (domain == AF_INET) reinterpret_cast<sockaddr_in&>(address_).sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(bind(number_, generic(), domain == AF_INET ? sizeof(sockaddr_in) : sizeof(sa_family_t)), 0);
    EXPECT_EQ(getsockname(number_, reinterpret_cast<sockaddr*>(&address_), &size_), 0);
    EXPECT_EQ(listen(number_, backlog), 0);
  }
  ~Listener() { close(number_); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int new_socket(int flags = 0) const { return socket(address_.ss_family, SOCK_STREAM | flags, 0); }
  [[nodiscard]] int connect_from(int client) const { return connect(client, generic(), size_); }

 private:
  [[nodiscard]] const sockaddr* generic() const { return reinterpret_cast<const sockaddr*>(&address_); }

  int number_;
  sockaddr_storage address_{};
  socklen_t size_ = sizeof address_;
};

/// Both ends of a connection that this process has made: near() connected, and far() was accepted.
class Connection : detail::Immovable {
 public:
  explicit Connection(int domain = AF_INET) : listener_(domain, 1) {
    EXPECT_EQ(listener_.connect_from(near_), 0);
    far_ = accept(listener_.number(), nullptr, nullptr);
  }
  ~Connection() {
    close(near_);
    close(far_);
  }

  [[nodiscard]] const Listener& listener() const { return listener_; }
  [[nodiscard]] int near() const { return near_; }
  [[nodiscard]] int far() const { return far_; }
  void send_to_near() const { EXPECT_EQ(write(far_, "x", 1), 1); }

 private:
  Listener listener_;
  int near_ = listener_.new_socket();
  int far_ = -1;
};

}  // namespace bobbin::test
