#include "reactor/descriptor.hpp"

#include <memory>

#include "base/fork_guard.hpp"
#include "reactor/descriptor_table.hpp"
#include "reactor/nesting.hpp"
#include "reactor/poller.hpp"

namespace bobbin::detail {

Descriptor Descriptor::adopt(OwnedDescriptor owned) {
  DescriptorEntry& entry = descriptor_entry(owned.get());
  end_opening(owned.get());  // a borrowed one may have been closed unseen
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

void Descriptor::end_opening(int number) noexcept {
  DescriptorEntry* entry = find_descriptor_entry(number);
  if (entry == nullptr) return;
  static_cast<void>(entry->retire(entry->generation()));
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

Edge Descriptor::edge(Direction direction) const noexcept {
  return entry_ != nullptr ? entry_->edge(direction) : Edge{};
}

bool Descriptor::is_irregular() const noexcept { return entry_->is_irregular(); }

void Descriptor::note_emptied_at(std::optional<Edge> edge) const noexcept { entry_->note_emptied_at(edge); }

std::optional<Edge> Descriptor::emptied_at() const noexcept {
  return entry_ != nullptr && !entry_->is_irregular() ? entry_->emptied_at() : std::nullopt;
}

bool Descriptor::await_edge(Direction direction, Edge seen, Deadline deadline) const {
  if (entry_ == nullptr) return true;
  throw_if_forked_child();
  const bool reads = direction == Direction::kRead;
  const auto watchlist = std::make_unique<Watchlist>(1);
  const std::uint32_t events = reads ? EPOLLIN | EPOLLRDHUP | EPOLLPRI : EPOLLOUT;
  if (const long failure = watchlist->add(*this, events, Registration::kTrusted)) throw_unwatched(failure);
  if (edge(direction) != seen) return true;
  return in_time(watchlist->wait({.reason = reads ? WaitReason::kReadable : WaitReason::kWritable,
                                  .object = descriptor_as_object(number_),
                                  .deadline = deadline}));
}

void Descriptor::close() const noexcept {
  if (entry_ != nullptr && entry_->retire(generation_)) system_call(SYS_close, number_);
}

}  // namespace bobbin::detail
