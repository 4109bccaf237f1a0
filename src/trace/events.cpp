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

// Stays in the list while it is being called, so that the publisher can find the next one. All but `listener` is under
// `subscribers_lock`.
class Subscriber : public ListNode<Subscriber> {
 public:
  std::function<void(const Event&)> listener;
  EventSet kinds = 0;
  SubscriberGroup group = SubscriberGroup::kWithoutKinds;
  std::atomic<std::uint32_t> calls{0};  // atomic only to be a futex
  bool is_unsubscribing = false;
};

namespace {

constexpr EventSet kImplicitKinds = set_of(EventKind::kVirtualThreadPinned) | set_of(EventKind::kSpareCarrierFailed) |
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

// Subscribing to stall events turns on stack capture, so a subscription that names no kinds is left out of that kind.
void update_subscribed_events() noexcept BOBBIN_REQUIRES(subscribers_lock) {
  EventSet kinds = 0;
  for (const Subscriber& subscriber : subscribers) {
    kinds |= subscriber.kinds &
             ~(subscriber.group == SubscriberGroup::kWithoutKinds ? set_of(EventKind::kVirtualThreadPinned) : 0);
  }
  set_subscribed_events(kinds);
}

std::unique_ptr<Subscriber> subscribe(SubscriberGroup group, EventSet kinds,
                                      std::function<void(const Event&)> listener) {
  if (!listener) throw std::invalid_argument("EventSubscription: the listener is empty");
  if (contains(kinds, EventKind::kThreadWait)) start_wait_reports();
  auto subscriber = std::make_unique<Subscriber>();
  subscriber->listener = std::move(listener);
  const LockGuard guard(subscribers_lock);
  subscriber->kinds = kinds;
  subscriber->group = group;
  subscribers.push_back(*subscriber);
  update_subscribed_events();
  return subscriber;
}

}  // namespace

bool has_listeners() noexcept {
  const LockGuard guard(subscribers_lock);
  return !subscribers.empty();
}

// A listener may cause its own event, such as a rejection by the pool that it logs through, so the depth is bounded.
void notify_subscribers(const Event& event, SubscriberGroup group) noexcept {
  static constinit thread_local int depth = 0;
  if (depth == 2) return;
  ++depth;
  const LockGuard guard(subscribers_lock);
  for (Subscriber& subscriber : subscribers) {
    if (subscriber.is_unsubscribing || !contains(subscriber.kinds, event.kind)) continue;
    if (group != SubscriberGroup::kAll && group != subscriber.group) continue;
    ++subscriber.calls;
    subscribers_lock.unlock();
    call(subscriber, event);
    subscribers_lock.lock();
    if (--subscriber.calls == 0 && subscriber.is_unsubscribing) futex_wake(subscriber.calls);
  }
  --depth;
}

}  // namespace detail

EventSubscription::EventSubscription(std::function<void(const Event&)> listener)
    : subscriber_(
          detail::subscribe(detail::SubscriberGroup::kWithoutKinds, detail::kImplicitKinds, std::move(listener))) {}

EventSubscription::EventSubscription(std::initializer_list<EventKind> kinds,
                                     std::function<void(const Event&)> listener) {
  detail::EventSet set = 0;
  for (const EventKind kind : kinds) set |= detail::set_of(kind);
  subscriber_ = detail::subscribe(detail::SubscriberGroup::kWithKinds, set, std::move(listener));
}

EventSubscription::~EventSubscription() {
  const detail::LockGuard guard(detail::subscribers_lock);
  subscriber_->is_unsubscribing = true;
  while (const std::uint32_t calls = subscriber_->calls) {
    detail::subscribers_lock.unlock();
    detail::futex_wait(subscriber_->calls, calls);
    detail::subscribers_lock.lock();
  }
  detail::subscribers.remove(*subscriber_);
  detail::update_subscribed_events();
}

}  // namespace bobbin
