#include "reactor/poller.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>
#include <span>

#include "base/platform_thread.hpp"
#include "base/singleton.hpp"
#include "reactor/descriptor_table.hpp"
#include "reactor/nesting.hpp"

namespace bobbin::detail {
namespace {

constexpr Opening kDoorbell{.number = -1, .generation = 0};
constexpr std::uint32_t kEverything = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI;

constinit std::atomic<std::uint32_t> last_poller_id{0};
constinit thread_local Poller* mounted_poller = nullptr;

long control(int epoll, int operation, int number, std::uint32_t events, Opening tag) noexcept {
  epoll_event event{.events = events | EPOLLET, .data = {.u64 = std::bit_cast<std::uint64_t>(tag)}};
  return system_call(SYS_epoll_ctl, epoll, operation, number, &event);
}

void check_control(long result) {
  if (result >= 0) return;
  throw_system_error(error_of(result), result == -ENOSPC
                                           ? "cannot watch a descriptor (raise fs.epoll.max_user_watches with sysctl)"
                                           : "cannot watch a descriptor");
}

Poller& shared_poller() {
  static constinit Singleton<Poller> shared;
  return shared.get([] {
    auto made = std::make_unique<Poller>();
    start_helper_thread("bobbin-poller", [poller = made.get()] {
      for (;;) {
        poller->wait(Duration::forever());
        poller->dispatch();
      }
    });
    return made.release();
  });
}

}  // namespace

Poller::Poller()
    : epoll_(system_call(SYS_epoll_create1, EPOLL_CLOEXEC), "cannot create an epoll instance"),
      doorbell_(system_call(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd"),
      id_(last_poller_id.fetch_add(1, std::memory_order_relaxed) + 1) {
  // Every write is an edge, so the doorbell is never read.
  check_control(control(epoll_.get(), EPOLL_CTL_ADD, doorbell_.get(), EPOLLIN, kDoorbell));
}

Poller::~Poller() { unnest_from(*this); }

void Poller::mount(Poller* poller) noexcept { mounted_poller = poller; }

[[gnu::noinline]] Poller& Poller::for_current_thread() {
  const ThreadContext& context = current_context();
  const bool stays = context.is_virtual && !context.may_migrate.load(std::memory_order_relaxed);
  return stays && context.pins == 0 ? *mounted_poller : shared_poller();
}

void Poller::watch(Opening opening) { check_control(try_watch(opening, Registration::kNew)); }

long Poller::try_watch(Opening opening, Registration registration) noexcept {
  used_.store(true, std::memory_order_relaxed);
  if (registration == Registration::kNew) {
    const long result = control(epoll_.get(), EPOLL_CTL_ADD, opening.number, kEverything, opening);
    if (result != -EEXIST) return result;
  }
  return control(epoll_.get(), EPOLL_CTL_MOD, opening.number, kEverything, opening);
}

// The doorbell is in no other instance, so this removes nothing. Any other file answers EINVAL.
bool Poller::is_epoll(int number) const noexcept {
  return control(number, EPOLL_CTL_DEL, doorbell_.get(), 0, kDoorbell) == -ENOENT;
}

void Poller::unwatch(Opening opening) noexcept { control(epoll_.get(), EPOLL_CTL_DEL, opening.number, 0, opening); }

void Poller::wait(Duration timeout) noexcept {
  const bool is_timed = timeout != Duration() && timeout != Duration::forever();
  long result = 0;
  if (is_timed && has_precise_wait_) {
    const timespec length = to_timespec(timeout);
    result = system_call(SYS_epoll_pwait2, epoll_.get(), events_.data(), events_.size(), &length, nullptr);
    has_precise_wait_ = result != -ENOSYS && result != -EPERM;  // before Linux 5.11, or under an old seccomp filter
  }
  if (!is_timed || !has_precise_wait_) {
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<std::chrono::nanoseconds>(timeout, std::chrono::hours(24)));
    result = system_call(SYS_epoll_pwait, epoll_.get(), events_.data(), events_.size(),
                         timeout == Duration::forever() ? -1 : milliseconds.count(), nullptr);
  }
  if (result == -EBADF || result == -EINVAL) panic("the program has closed one of bobbin's epoll descriptors");
  event_count_ = static_cast<std::size_t>(std::max(result, 0L));
}

void Poller::dispatch() noexcept {
  for (const epoll_event& event : std::span(events_).first(std::exchange(event_count_, 0))) {
    const auto opening = std::bit_cast<Opening>(std::uint64_t{event.data.u64});
    if (opening.number != kDoorbell.number) descriptor_entry(opening.number).dispatch(*this, opening, event.events);
  }
}

void Poller::interrupt() noexcept {
  const std::uint64_t one = 1;
  system_call(SYS_write, doorbell_.get(), &one, sizeof one);
}

}  // namespace bobbin::detail
