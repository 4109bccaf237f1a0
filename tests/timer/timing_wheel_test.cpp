#include "timer/timing_wheel.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace bobbin::detail {
namespace {

struct InertTimer final : Timer {
  Work* expire() noexcept override { return nullptr; }
};

Deadline at(std::int64_t nanoseconds) { return Deadline(std::chrono::nanoseconds(nanoseconds)); }

std::int64_t pick_below(std::int64_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::int64_t>(0, limit));
}

// Every order of magnitude is as likely as any other, so every level of the wheel is used.
std::int64_t pick_span(std::int64_t bits) { return pick_below(std::int64_t{1} << pick_below(bits + 1)); }

// A wheel beside a sorted map that does the same job.
class WheelAndModel {
 public:
  explicit WheelAndModel(TimingWheel::Resolution resolution)
      : wheel_(resolution), shift_(static_cast<unsigned>(resolution)) {}

  void insert_or_remove() {
    Timer& timer = timers_.at(static_cast<std::size_t>(pick_below(kTimers)));
    const bool was_in = std::erase_if(model_, [&](const auto& entry) { return entry.second == &timer; }) > 0;
    RC_ASSERT(wheel_.remove(timer) == was_in);
    if (was_in) return;
    const std::int64_t due = time_ + (pick_below(8) == 0 ? -pick_span(30) : pick_span(longest_));
    wheel_.insert(timer, at(due));
    model_.emplace(std::max((due + (std::int64_t{1} << shift_) - 1) >> shift_, time_ >> shift_), &timer);
  }

  void advance() { advance_to(time_ + pick_span(std::min<std::int64_t>(longest_, 52))); }

  // As the helper thread does: sleep until next_due(), then pop what is due.
  void drain() {
    for (std::size_t polls_left = model_.size() * 11; !model_.empty(); --polls_left) {
      RC_ASSERT(polls_left > 0U);
      advance_to(std::max(time_, wheel_.next_due().time_since_epoch().count()));
    }
  }

  void compare() const {
    RC_ASSERT(wheel_.size() == model_.size());
    const std::int64_t next = wheel_.next_due().time_since_epoch().count();
    RC_ASSERT((model_.empty() ? next == INT64_MAX : next <= model_.begin()->first << shift_));
  }

 private:
  static constexpr std::int64_t kTimers = 24;

  void advance_to(std::int64_t time) {
    time_ = time;
    for (; !model_.empty() && model_.begin()->first <= time_ >> shift_; model_.erase(model_.begin())) {
      const bool in_order = wheel_.pop_due(at(time_)) == model_.begin()->second;
      RC_ASSERT(in_order);
    }
    const bool nothing_early = wheel_.pop_due(at(time_)) == nullptr;
    RC_ASSERT(nothing_early);
  }

  TimingWheel wheel_;
  unsigned shift_;
  std::array<InertTimer, kTimers> timers_;
  std::multimap<std::int64_t, Timer*> model_;  // by tick, then in order of insertion
  std::int64_t time_ = 0;
  std::int64_t longest_ = pick_below(63);  // in bits; a small one makes ties
};

// RapidCheck prints its seed. RC_PARAMS="seed=N" repeats a run.
TEST(TimingWheelTest, AgreesWithASortedMap) {
  for (const auto resolution : {TimingWheel::Resolution::kExact, TimingWheel::Resolution::k65Microseconds}) {
    EXPECT_TRUE(rc::check([resolution] {
      const auto both = std::make_unique<WheelAndModel>(resolution);
      for (std::int64_t steps = pick_below(120); steps > 0; --steps) {
        pick_below(4) == 0 ? both->advance() : both->insert_or_remove();
        both->compare();
      }
      both->drain();
      both->compare();
    }));
  }
}

TEST(TimingWheelTest, TheEndsOfTimeDoNotWrapAround) {
  TimingWheel wheel;
  InertTimer last;
  InertTimer first;
  wheel.insert(last, kNever - std::chrono::nanoseconds(1));
  wheel.insert(first, Deadline::min());
  EXPECT_EQ(wheel.pop_due(at(0)), &first);
  EXPECT_EQ(wheel.pop_due(at(INT64_MAX / 2)), nullptr);
  EXPECT_GT(wheel.next_due(), at(INT64_MAX / 2));
  EXPECT_TRUE(wheel.remove(last));
}

}  // namespace
}  // namespace bobbin::detail
