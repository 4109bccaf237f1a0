#include "reactor/descriptor.hpp"

#include <memory>

#include "base/fork_guard.hpp"
#include "reactor/descriptor_table.hpp"
#include "reactor/nesting.hpp"
#include "reactor/poller.hpp"

namespace bobbin::detail {

Descriptor Descriptor::take_ownership(OwnedDescriptor owned) {
  DescriptorEntry& entry = descriptor_entry(owned.get());
  invalidate(owned.get());  // the number's last file may have been closed without the hooks
  entry.note_emptied_at(std::nullopt);
  return {entry, owned.release(), entry.generation()};
}

std::optional<Descriptor> Descriptor::borrow(int number) noexcept try {
  if (number < 0) return std::nullopt;
  DescriptorEntry& entry = descriptor_entry(number);
  return Descriptor(entry, number, entry.generation());
} catch (const std::exception&) {
  return std::nullopt;
}

void Descriptor::invalidate(int number) noexcept {
  DescriptorEntry* entry = find_descriptor_entry(number);
  if (entry == nullptr) return;
  static_cast<void>(entry->end_generation(entry->generation()));
  if (entry->may_be_nested.load()) unnest(number);
}

BorrowerNotes& Descriptor::notes() const noexcept { return entry_->notes; }

BorrowerNotes* Descriptor::find_notes(int number) noexcept {
  DescriptorEntry* entry = find_descriptor_entry(number);
  return entry != nullptr ? &entry->notes : nullptr;
}

int Descriptor::number() const noexcept {
  return entry_ != nullptr && entry_->generation() == generation_ ? number_ : -1;
}

bool Descriptor::begin_use() const noexcept { return entry_->begin_use() == generation_; }

void Descriptor::end_use() const noexcept { entry_->end_use(); }

ReadinessCount Descriptor::readiness_count(Direction direction) const noexcept {
  return entry_ != nullptr ? entry_->readiness_count(direction) : ReadinessCount{};
}

bool Descriptor::has_exceptional_event() const noexcept { return entry_->has_exceptional_event(); }

void Descriptor::note_emptied_at(std::optional<ReadinessCount> count) const noexcept { entry_->note_emptied_at(count); }

std::optional<ReadinessCount> Descriptor::emptied_at() const noexcept {
  return entry_ != nullptr && !entry_->has_exceptional_event() ? entry_->emptied_at() : std::nullopt;
}

bool Descriptor::await_readiness(Direction direction, ReadinessCount seen, Deadline deadline) const {
  if (entry_ == nullptr) return true;
  throw_if_forked_child();
  const bool reads = direction == Direction::kRead;
  const auto watchlist = std::make_unique<Watchlist>(1);
  const std::uint32_t events = reads ? EPOLLIN | EPOLLRDHUP | EPOLLPRI : EPOLLOUT;
  if (const long failure = watchlist->add(*this, events, Registration::kTrusted)) throw_unwatched(failure);
  if (readiness_count(direction) != seen) return true;
  return in_time(watchlist->wait({.reason = reads ? WaitReason::kReadable : WaitReason::kWritable,
                                  .object = descriptor_as_object(number_),
                                  .deadline = deadline}));
}

void Descriptor::close() const noexcept {
  if (entry_ != nullptr && entry_->end_generation(generation_)) system_call(SYS_close, number_);
}

}  // namespace bobbin::detail
