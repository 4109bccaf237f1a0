#include "timer/timing_wheel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace bobbin::detail {
namespace {

std::uint64_t nanoseconds_of(Deadline time) noexcept {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(time.time_since_epoch().count(), 0));
}

constexpr std::uint64_t bit(unsigned index) noexcept { return std::uint64_t{1} << index; }

}  // namespace

void TimingWheel::insert(Timer& timer, Deadline due) noexcept {
  timer.due_ = due;
  ++size_;
  place(timer);
}

void TimingWheel::place(Timer& timer) noexcept {
  const std::uint64_t rounded_up = (nanoseconds_of(timer.due_) + bit(tick_shift_) - 1) >> tick_shift_;
  const std::uint64_t tick = std::max(rounded_up, tick_);
  const unsigned level = static_cast<unsigned>(std::bit_width((tick ^ tick_) | 1U) - 1) / kDigitBits;
  const auto digit = static_cast<unsigned>((tick >> (level * kDigitBits)) % kSlots);
  timer.slot_ = static_cast<std::uint16_t>((level * kSlots) + digit);
  slots_[timer.slot_].push_back(timer);
  occupied_[level] |= bit(digit);
}

bool TimingWheel::remove(Timer& timer) noexcept {
  const unsigned slot = std::exchange(timer.slot_, Timer::kNoSlot);
  if (slot == Timer::kNoSlot) return false;
  slots_[slot].remove(timer);
  if (slots_[slot].empty()) occupied_[slot / kSlots] &= ~bit(slot % kSlots);
  --size_;
  return true;
}

TimingWheel::Slot TimingWheel::first_slot() const noexcept {
  unsigned level = 0;
  while (occupied_[level] == 0) ++level;
  const auto digit = static_cast<unsigned>(std::countr_zero(occupied_[level]));
  const unsigned shift = level * kDigitBits;
  const std::uint64_t higher_digits = (tick_ >> shift) & ~std::uint64_t{kSlots - 1};
  return {.level = level, .digit = digit, .first_tick = (higher_digits | digit) << shift};
}

Timer* TimingWheel::pop_due(Deadline time) noexcept {
  const std::uint64_t target = nanoseconds_of(time) >> tick_shift_;
  while (size_ > 0) {
    const Slot slot = first_slot();
    if (slot.first_tick > target) break;
    tick_ = slot.first_tick;
    IntrusiveList<Timer>& timers = slots_[(slot.level * kSlots) + slot.digit];
    if (slot.level == 0) {
      Timer* timer = timers.front();
      remove(*timer);
      return timer;
    }
    occupied_[slot.level] &= ~bit(slot.digit);
    while (Timer* timer = timers.pop_front()) place(*timer);
  }
  tick_ = std::max(tick_, target);
  return nullptr;
}

Deadline TimingWheel::next_due() const noexcept {
  if (size_ == 0) return kNever;
  return deadline_after(std::chrono::duration<std::uint64_t, std::nano>(first_slot().first_tick << tick_shift_), {});
}

}  // namespace bobbin::detail
