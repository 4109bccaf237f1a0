#include "reactor/poller.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>
#include <span>

#include "base/helper_thread.hpp"
#include "base/platform_locals.hpp"
#include "base/singleton.hpp"
#include "base/valgrind.hpp"
#include "reactor/descriptor_table.hpp"

namespace bobbin::detail {
namespace {

constexpr Opening kWaker{.number = -1, .generation = 0};
constexpr std::uint32_t kEverything = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI;

long control(int epoll, int operation, int number, std::uint32_t events, Opening tag) noexcept {
  epoll_event event{.events = events | EPOLLET, .data = {.u64 = std::bit_cast<std::uint64_t>(tag)}};
  return system_call(SYS_epoll_ctl, epoll, operation, number, &event);
}

Opening opening_of(const epoll_event& event) noexcept { return std::bit_cast<Opening>(std::uint64_t{event.data.u64}); }

class SharedPoller final : public HelperSleep {
 public:
  void sleep_until(Deadline deadline) noexcept override { poller.wait(ready_, deadline); }
  void after_sleep() noexcept override { ready_.dispatch(); }
  void interrupt() noexcept override { poller.interrupt(); }

  Poller poller;

 private:
  ReadyEvents ready_;
};

Poller& shared_poller() {
  static constinit Singleton<SharedPoller> shared;
  const auto make = [] {
    auto made = std::make_unique<SharedPoller>();
    set_helper_sleep(*made);
    return made.release();
  };
  return shared.get(make).poller;
}

}  // namespace

void ReadyEvents::dispatch() noexcept {
  for (const epoll_event& event : std::span(events_).first(std::exchange(count_, 0))) {
    const Opening opening = opening_of(event);
    if (opening.number != kWaker.number) descriptor_entry(opening.number).dispatch(opening, event.events);
  }
}

// valgrind 3.19 complains of epoll_pwait2, which it does not know.
Poller::Poller()
    : epoll_(system_call(SYS_epoll_create1, EPOLL_CLOEXEC), "cannot create an epoll instance"),
      waker_(system_call(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd"),
      has_precise_wait_(!is_under_valgrind()) {
  // Every write is an edge, so the eventfd is never read.
  if (const long result = control(epoll_.get(), EPOLL_CTL_ADD, waker_.get(), EPOLLIN, kWaker)) throw_unwatched(result);
}

Poller::~Poller() {
  if (is_used()) evict_descriptors(*this);
}

Poller& Poller::for_current_thread() {
  const ThreadContext& context = current_context();
  Poller* carriers = context.is_virtual && context.pins == 0 ? bobbin_platform_locals->poller : nullptr;
  return carriers != nullptr ? *carriers : shared_poller();
}

long Poller::watch(Opening opening) noexcept {
  if (!is_used()) used_.store(true, std::memory_order_relaxed);
  const long result = control(epoll_.get(), EPOLL_CTL_ADD, opening.number, kEverything, opening);
  return result != -EEXIST ? result : renew(opening);
}

long Poller::renew(Opening opening) noexcept {
  return control(epoll_.get(), EPOLL_CTL_MOD, opening.number, kEverything, opening);
}

void Poller::unwatch(Opening opening) noexcept { control(epoll_.get(), EPOLL_CTL_DEL, opening.number, 0, opening); }

// The eventfd is in no other instance, so this removes nothing. Any other file answers EINVAL.
bool Poller::is_epoll(int number) const noexcept {
  return control(number, EPOLL_CTL_DEL, waker_.get(), 0, kWaker) == -ENOENT;
}

void Poller::poll(ReadyEvents& ready) noexcept {
  take_result(ready,
              system_call(SYS_epoll_pwait, epoll_.get(), ready.events_.data(), ready.events_.size(), 0, nullptr));
  // An interrupt that this call has taken was made after the owner set the flag, so it is passed on if still needed.
  const auto is_interrupt = [](const epoll_event& event) { return opening_of(event).number == kWaker.number; };
  if (is_asleep_.load() && std::ranges::any_of(std::span(ready.events_).first(ready.count_), is_interrupt)) interrupt();
}

void Poller::wait(ReadyEvents& ready, Deadline deadline) noexcept {
  const Duration timeout = deadline == kNever ? Duration::forever() : Duration(deadline - real_now());
  const bool is_timed = timeout != Duration() && timeout != Duration::forever();
  long result = 0;
  if (is_timed && has_precise_wait_) {
    const timespec length = to_timespec(timeout);
    result = system_call(SYS_epoll_pwait2, epoll_.get(), ready.events_.data(), ready.events_.size(), &length, nullptr);
    has_precise_wait_ = result != -ENOSYS && result != -EPERM;  // before Linux 5.11, or under an old seccomp filter
  }
  if (!is_timed || !has_precise_wait_) {
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<std::chrono::nanoseconds>(timeout, std::chrono::hours(24)));
    result = system_call(SYS_epoll_pwait, epoll_.get(), ready.events_.data(), ready.events_.size(),
                         deadline == kNever ? -1 : milliseconds.count(), nullptr);
  }
  take_result(ready, result);
}

void Poller::take_result(ReadyEvents& ready, long result) noexcept {
  if (result == -EBADF || result == -EINVAL) panic("the program has closed one of bobbin's epoll descriptors");
  ready.count_ = static_cast<std::size_t>(std::max(result, 0L));
}

void Poller::interrupt() noexcept {
  const std::uint64_t one = 1;
  system_call(SYS_write, waker_.get(), &one, sizeof one);
}

}  // namespace bobbin::detail
