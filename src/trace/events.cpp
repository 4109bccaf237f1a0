#include <stdexcept>
#include <utility>

#include <bobbin/base/detail/intrusive_list.hpp>
#include <bobbin/base/detail/lock.hpp>

#include "base/caught_failure.hpp"
#include "base/failure.hpp"
#include "base/futex.hpp"
#include "base/terminal.hpp"
#include "trace/event_demand.hpp"
#include "trace/event_thread.hpp"
#include "trace/publish.hpp"
#include "trace/upcalls.hpp"

namespace bobbin {
namespace detail {

// Stays in the list while it is being called, so that a publisher can go on from it. All but `listener` is under
// `subscribers_lock`.
class Subscriber : public ListNode<Subscriber> {
 public:
  std::function<void(const Event&)> listener;
  EventSet kinds = 0;
  Audience audience = Audience::kPlain;
  std::atomic<std::uint32_t> calls{0};  // atomic only to be a futex
  bool leaving = false;
};

namespace {

constexpr EventSet kPlainEvents = set_of(EventKind::kVirtualThreadPinned) | set_of(EventKind::kSpareCarrierFailed) |
                                  set_of(EventKind::kCommonPoolBlocked);

constinit Lock subscribers_lock;
constinit IntrusiveList<Subscriber> subscribers BOBBIN_GUARDED_BY(subscribers_lock);

void call(const Subscriber& subscriber, const Event& event) noexcept {
  try {
    subscriber.listener(event);
  } catch (...) {
    write_to_stderr({"bobbin: an event listener threw ", detail::in_quotes(describe(caught_failure())), "\n"});
  }
}

// To want a stall is to want its stack, which a plain subscription does not.
void announce_subscribers() noexcept BOBBIN_REQUIRES(subscribers_lock) {
  EventSet kinds = 0;
  for (const Subscriber& subscriber : subscribers) {
    kinds |=
        subscriber.kinds & ~(subscriber.audience == Audience::kPlain ? set_of(EventKind::kVirtualThreadPinned) : 0);
  }
  set_subscribed_events(kinds);
}

std::unique_ptr<Subscriber> subscribe(Audience audience, EventSet kinds, std::function<void(const Event&)> listener) {
  if (!listener) throw std::invalid_argument("EventSubscription: the listener is empty");
  if (contains(kinds, EventKind::kThreadWait)) start_wait_reports();
  auto subscriber = std::make_unique<Subscriber>();
  subscriber->listener = std::move(listener);
  const LockGuard guard(subscribers_lock);
  subscriber->kinds = kinds;
  subscriber->audience = audience;
  subscribers.push_back(*subscriber);
  announce_subscribers();
  return subscriber;
}

}  // namespace

bool has_listeners() noexcept {
  const LockGuard guard(subscribers_lock);
  return !subscribers.empty();
}

// A listener may cause its own event, such as a rejection by the pool that it logs through, so the depth is bounded.
void tell_subscribers(const Event& event, Audience audience) noexcept {
  static constinit thread_local int depth = 0;
  if (depth == 2) return;
  ++depth;
  const LockGuard guard(subscribers_lock);
  for (Subscriber& subscriber : subscribers) {
    if (subscriber.leaving || !contains(subscriber.kinds, event.kind)) continue;
    if (audience != Audience::kAll && audience != subscriber.audience) continue;
    ++subscriber.calls;
    subscribers_lock.unlock();
    call(subscriber, event);
    subscribers_lock.lock();
    if (--subscriber.calls == 0 && subscriber.leaving) futex_wake(subscriber.calls);
  }
  --depth;
}

}  // namespace detail

EventSubscription::EventSubscription(std::function<void(const Event&)> listener)
    : subscriber_(detail::subscribe(detail::Audience::kPlain, detail::kPlainEvents, std::move(listener))) {}

EventSubscription::EventSubscription(std::initializer_list<EventKind> kinds,
                                     std::function<void(const Event&)> listener) {
  detail::EventSet set = 0;
  for (const EventKind kind : kinds) set |= detail::set_of(kind);
  subscriber_ = detail::subscribe(detail::Audience::kByKind, set, std::move(listener));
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
  detail::announce_subscribers();
}

}  // namespace bobbin
