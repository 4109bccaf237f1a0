#include "reactor/poller.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>
#include <span>

#include "base/blocking_system_call.hpp"
#include "base/helper_thread.hpp"
#include "base/platform_locals.hpp"
#include "base/singleton.hpp"
#include "base/valgrind.hpp"
#include "reactor/descriptor_table.hpp"

namespace bobbin::detail {
namespace {

constexpr DescriptorId kWaker{.number = -1, .generation = 0};
constexpr std::uint32_t kEverything = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI;

long control(int epoll, int operation, int number, std::uint32_t events, DescriptorId tag) noexcept {
  epoll_event event{.events = events | EPOLLET, .data = {.u64 = std::bit_cast<std::uint64_t>(tag)}};
  return system_call(SYS_epoll_ctl, epoll, operation, number, &event);
}

DescriptorId id_of(const epoll_event& event) noexcept {
  return std::bit_cast<DescriptorId>(std::uint64_t{event.data.u64});
}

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
    const DescriptorId id = id_of(event);
    if (id.number != kWaker.number) descriptor_entry(id.number).dispatch(id, event.events);
  }
}

// valgrind 3.19 complains of epoll_pwait2, which it does not know.
Poller::Poller()
    : epoll_(system_call(SYS_epoll_create1, EPOLL_CLOEXEC), "cannot create an epoll instance"),
      waker_(system_call(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd"),
      has_precise_wait_(!is_under_valgrind()) {
  // Edge-triggered epoll reports every write, so the eventfd is never read.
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

long Poller::watch(DescriptorId id) noexcept {
  if (!is_used()) used_.store(true, std::memory_order_relaxed);
  const long result = control(epoll_.get(), EPOLL_CTL_ADD, id.number, kEverything, id);
  return result != -EEXIST ? result : renew(id);
}

long Poller::renew(DescriptorId id) noexcept {
  return control(epoll_.get(), EPOLL_CTL_MOD, id.number, kEverything, id);
}

void Poller::unwatch(DescriptorId id) noexcept { control(epoll_.get(), EPOLL_CTL_DEL, id.number, 0, id); }

// Tries to remove the eventfd from `number`. An epoll instance answers ENOENT, and any other file EINVAL.
bool Poller::is_epoll(int number) const noexcept {
  return control(number, EPOLL_CTL_DEL, waker_.get(), 0, kWaker) == -ENOENT;
}

void Poller::poll(ReadyEvents& ready) noexcept {
  take_result(ready,
              system_call(SYS_epoll_pwait, epoll_.get(), ready.events_.data(), ready.events_.size(), 0, nullptr));
  // If this call took an interrupt that was meant for the sleeping owner, send it again, or the owner would sleep on.
  const auto is_interrupt = [](const epoll_event& event) { return id_of(event).number == kWaker.number; };
  if (is_asleep_.load() && std::ranges::any_of(std::span(ready.events_).first(ready.count_), is_interrupt)) interrupt();
}

void Poller::wait(ReadyEvents& ready, Deadline deadline) noexcept {
  const Duration timeout = deadline == kNever ? Duration::forever() : Duration(deadline - real_now());
  const bool is_timed = timeout != Duration() && timeout != Duration::forever();
  long result = 0;
  if (is_timed && has_precise_wait_) {
    const timespec length = to_timespec(timeout);
    result = blocking_system_call(SYS_epoll_pwait2, epoll_.get(), ready.events_.data(), ready.events_.size(), &length,
                                  nullptr);
    has_precise_wait_ = result != -ENOSYS && result != -EPERM;  // before Linux 5.11, or under an old seccomp filter
  }
  if (!is_timed || !has_precise_wait_) {
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<std::chrono::nanoseconds>(timeout, std::chrono::hours(24)));
    result = blocking_system_call(SYS_epoll_pwait, epoll_.get(), ready.events_.data(), ready.events_.size(),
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
