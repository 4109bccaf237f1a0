#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <mutex>
#include <vector>

#include <gtest/gtest.h>

#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "support/waiting.hpp"

namespace bobbin::test {

/// The events of the process, from its construction on.
class EventLog {
 public:
  EventLog() : subscription_(listener()) {}
  explicit EventLog(std::initializer_list<EventKind> kinds) : subscription_(kinds, listener()) {}

  /// Waits for the first event that `matches`.
  Event await(const std::function<bool(const Event&)>& matches) {
    Event found;
    EXPECT_TRUE(eventually([&] {
      const std::scoped_lock lock(mutex_);
      const auto event = std::ranges::find_if(events_, matches);
      if (event != events_.end()) found = *event;
      return event != events_.end();
    }));
    return found;
  }

  Event await_stall_of(const VirtualThread& thread) {
    return await([&](const Event& event) { return event.thread_id == thread.id(); });
  }

 private:
  std::function<void(const Event&)> listener() {
    return [this](const Event& event) {
      const std::scoped_lock lock(mutex_);
      events_.push_back(event);
    };
  }

  std::mutex mutex_;
  std::vector<Event> events_;
  EventSubscription subscription_;
};

}  // namespace bobbin::test
