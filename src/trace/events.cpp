#include <stdexcept>
#include <utility>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/futex.hpp"
#include "base/terminal.hpp"
#include "trace/publish.hpp"

namespace bobbin {
namespace detail {

// Stays in the list while it is being called, so that a publisher can go on from it. All but `listener` is under
// `lock`.
class Subscriber : public ListNode<Subscriber> {
 public:
  std::function<void(const Event&)> listener;
  std::atomic<std::uint32_t> calls{0};  // atomic only to be a futex
  bool leaving = false;
};

namespace {

constinit Lock subscribers_lock;
constinit IntrusiveList<Subscriber> subscribers BOBBIN_GUARDED_BY(subscribers_lock);

constinit std::atomic<std::int64_t> threshold_nanoseconds{-1};

void call(const Subscriber& subscriber, const Event& event) noexcept {
  try {
    subscriber.listener(event);
  } catch (...) {
    write_to_stderr({"bobbin: an event listener threw ", detail::quoted(describe(std::current_exception())), "\n"});
  }
}

}  // namespace

bool has_subscribers() noexcept {
  const LockGuard guard(subscribers_lock);
  return !subscribers.empty();
}

std::optional<Duration> chosen_pinned_threshold() noexcept {
  const std::chrono::nanoseconds chosen(threshold_nanoseconds.load());
  return chosen.count() >= 0 ? std::optional<Duration>(chosen) : std::nullopt;
}

void publish(const Event& event) noexcept {
  const LockGuard guard(subscribers_lock);
  for (Subscriber& subscriber : subscribers) {
    if (subscriber.leaving) continue;
    ++subscriber.calls;
    subscribers_lock.unlock();
    call(subscriber, event);
    subscribers_lock.lock();
    if (--subscriber.calls == 0 && subscriber.leaving) futex_wake(subscriber.calls);
  }
}

}  // namespace detail

void set_pinned_threshold(Duration threshold) noexcept {
  detail::threshold_nanoseconds.store(threshold.nanoseconds().count());
}

EventSubscription::EventSubscription(std::function<void(const Event&)> listener)
    : subscriber_(std::make_unique<detail::Subscriber>()) {
  if (!listener) throw std::invalid_argument("EventSubscription: the listener is empty");
  subscriber_->listener = std::move(listener);
  const detail::LockGuard guard(detail::subscribers_lock);
  detail::subscribers.push_back(*subscriber_);
}

EventSubscription::~EventSubscription() {
  const detail::LockGuard guard(detail::subscribers_lock);
  subscriber_->leaving = true;
  while (const std::uint32_t calls = subscriber_->calls) {
    detail::subscribers_lock.unlock();
    detail::futex_wait(subscriber_->calls, calls);
    detail::subscribers_lock.lock();
  }
  detail::subscribers.remove(*subscriber_);
}

}  // namespace bobbin
