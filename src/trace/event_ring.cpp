#include "trace/event_ring.hpp"

#include <algorithm>
#include <cstring>

namespace bobbin::detail {
namespace {

struct PackedHead {
  std::uint32_t size = 0;  // with the texts
  EventKind kind{};
  std::uint8_t addresses = 0;
  Deadline time{};
  std::chrono::nanoseconds duration{};
  std::uint64_t thread_id = 0;
};

// Only a wait has this after its PackedHead.
struct PackedWait {
  std::chrono::nanoseconds ready_time{};
  std::uint64_t waker_id = 0;
};

using TextLength = std::uint16_t;

template <class Visit>
void for_each_text(const EventView& event, Visit visit) noexcept {
  for (const std::string_view text : {event.thread_name, event.source, event.reason, event.pinned_by}) {
    visit(text.substr(0, EventRing::kLongestText));
  }
  for (const std::string_view frame : event.stack.first(std::min(event.stack.size(), EventRing::kMostFrames))) {
    visit(frame.substr(0, EventRing::kLongestText));
  }
}

template <class T>
T take_packed(std::string_view& packed) noexcept {
  T value{};
  packed.copy(reinterpret_cast<char*>(&value), sizeof value);
  packed.remove_prefix(sizeof value);
  return value;
}

std::string take_text(std::string_view& packed) {
  const auto length = take_packed<TextLength>(packed);
  std::string text(packed.substr(0, length));
  packed.remove_prefix(length);
  return text;
}

}  // namespace

EventView EventView::of(const Event& event) noexcept {
  return {event.kind,   event.time,      event.duration, event.thread_id,  event.thread_name, event.source,
          event.reason, event.pinned_by, event.stack,    event.ready_time, event.waker_id};
}

Event EventView::copy() const {
  return {.kind = kind,
          .thread_id = thread_id,
          .thread_name = std::string(thread_name),
          .source = std::string(source),
          .reason = std::string(reason),
          .duration = duration,
          .time = time,
          .pinned_by = std::string(pinned_by),
          .stack = {stack.begin(), stack.end()},
          .ready_time = ready_time,
          .waker_id = waker_id};
}

void EventRing::add(const EventView& event) noexcept {
  const bool is_wait = event.kind == EventKind::kThreadWait;
  const PackedWait wait{event.ready_time, event.waker_id};
  const std::span chain = event.call_chain.first(std::min(event.call_chain.size(), kMostFrames));
  PackedHead head{sizeof head, event.kind,     static_cast<std::uint8_t>(chain.size()),
                  event.time,  event.duration, event.thread_id};
  head.size += static_cast<std::uint32_t>((is_wait ? sizeof wait : 0) + chain.size_bytes());
  for_each_text(
      event, [&](std::string_view text) { head.size += static_cast<std::uint32_t>(sizeof(TextLength) + text.size()); });
  if (head.size > memory_.size()) {
    ++overwritten_;
    return;
  }
  for (; end_ + head.size - oldest_ > memory_.size(); ++overwritten_) {
    PackedHead oldest;
    peek(&oldest, sizeof oldest);
    oldest_ += oldest.size;
    overwritten_until_ = std::max(overwritten_until_, oldest.time + oldest.duration);
  }
  put(&head, sizeof head);
  if (is_wait) put(&wait, sizeof wait);
  if (!chain.empty()) put(chain.data(), chain.size_bytes());
  for_each_text(event, [&](std::string_view text) {
    const auto length = static_cast<TextLength>(text.size());
    put(&length, sizeof length);
    if (length != 0) put(text.data(), length);
  });
}

std::string_view EventRing::copy_to(std::span<char> buffer) const noexcept {
  const std::size_t size = end_ - oldest_;
  if (size != 0) peek(buffer.data(), size);
  return {buffer.data(), size};
}

void EventRing::unpack(std::string_view packed, std::vector<RecordedEvent>& events) {
  while (!packed.empty()) {
    const auto head = take_packed<PackedHead>(packed);
    std::string_view texts = packed.substr(0, head.size - sizeof head);
    packed.remove_prefix(texts.size());
    events.push_back({{.kind = head.kind, .thread_id = head.thread_id, .duration = head.duration, .time = head.time}});
    RecordedEvent& event = events.back();
    if (head.kind == EventKind::kThreadWait) {
      const auto wait = take_packed<PackedWait>(texts);
      event.ready_time = wait.ready_time;
      event.waker_id = wait.waker_id;
    }
    while (event.call_chain.size() < head.addresses) event.call_chain.push_back(take_packed<std::uintptr_t>(texts));
    for (std::string* text : {&event.thread_name, &event.source, &event.reason, &event.pinned_by}) {
      *text = take_text(texts);
    }
    while (!texts.empty()) event.stack.push_back(take_text(texts));
  }
}

void EventRing::put(const void* bytes, std::size_t size) noexcept {
  const std::size_t at = end_ % memory_.size();
  const std::size_t before_wrap = std::min(size, memory_.size() - at);
  std::memcpy(memory_.data() + at, bytes, before_wrap);
  std::memcpy(memory_.data(), static_cast<const char*>(bytes) + before_wrap, size - before_wrap);
  end_ += size;
}

void EventRing::peek(void* bytes, std::size_t size) const noexcept {
  const std::size_t at = oldest_ % memory_.size();
  const std::size_t before_wrap = std::min(size, memory_.size() - at);
  std::memcpy(bytes, memory_.data() + at, before_wrap);
  std::memcpy(static_cast<char*>(bytes) + before_wrap, memory_.data(), size - before_wrap);
}

}  // namespace bobbin::detail
