// Nothing is stopped. A roster's lock keeps its residents and their stacks alive, but they go on running. It is held
// only to copy a few of them at a time, since threads that start or end need it too.

#include <utility>

#include "diag/census.hpp"
#include "diag/ignored_stop.hpp"
#include "vthread/carrier.hpp"
#include "vthread/scheduler_core.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kWordsAtOnce = 16'384;
constexpr std::size_t kThreadsAtOnce = 128;
constexpr int kAttemptsToCopy = 3;

ThreadSnapshot identify(const ThreadControl& thread) {
  return {.id = thread.context.id,
          .name = thread.context.name != nullptr ? *thread.context.name : std::string(),
          .control = &thread,
          .ended = &thread.ended};
}

class CarrierCensus {
 public:
  CarrierCensus(Snapshot& snapshot, StackTable& stacks, Carrier& carrier, ParkedStacks parked) noexcept
      : snapshot_(snapshot), stacks_(stacks), carrier_(carrier), parked_(parked) {}

  void take(std::size_t container) {
    Roster& roster = carrier_.roster();
    snapshot_.carriers.push_back({.name = carrier_.name(),
                                  .container = container,
                                  .kernel_id = carrier_.vital_signs().kernel_id(roster),
                                  .is_stuck = carrier_.vital_signs().health() == Health::kStuck});
    roster.with_fresh([&](const ThreadList& fresh) {
      for (const ThreadControl& thread : fresh) {
        if (thread.has_begun()) continue;
        ThreadSnapshot& entry = snapshot_.threads.emplace_back(identify(thread));
        entry.state = ThreadState::kFresh;
        entry.body = thread.body;
      }
    });
    // A migrant that moves between the lists can slip past the tour.
    visit_busy_migrants();
    roster.tour_residents([&](const ThreadControl& thread) { return visit(thread, parked_); },
                          [&] { unwind_copies(); });
    visit_busy_migrants();
  }

 private:
  void visit_busy_migrants() {
    carrier_.roster().with_fresh([&](const ThreadList& fresh) {
      const ThreadControl* running = carrier_.vital_signs().running();
      if (running != nullptr && running->may_migrate()) visit(*running, parked_);
      bool has_room = true;
      for (const ThreadControl& thread : fresh) {
        if (thread.has_begun()) has_room &= visit(thread, has_room ? parked_ : ParkedStacks::kSkip);
      }
    });
    unwind_copies();
  }

  // Returns whether there is room for more copies.
  bool visit(const ThreadControl& thread, ParkedStacks parked) {
    ThreadSnapshot& entry = snapshot_.threads.emplace_back(identify(thread));
    entry.carrier = snapshot_.carriers.size() - 1;
    entry.may_migrate = thread.may_migrate();
    StackImage image;
    for (int attempt = 0; attempt < kAttemptsToCopy && !try_read(thread, parked, entry, image); ++attempt) image = {};
    if (entry.is_mounted) snapshot_.carriers.back().mounted = entry.id;
    if (entry.is_mounted || (entry.state == ThreadState::kWaiting && thread.ignores_stop())) {
      entry.stopped_at = read_stop_request(static_cast<const void*>(&thread.context.stop));
    }
    words_ += image.words.size();
    copies_.emplace_back(snapshot_.threads.size() - 1, std::move(image));
    return words_ < kWordsAtOnce && copies_.size() < kThreadsAtOnce;
  }

  // Returns false if the thread is seen to have moved meanwhile.
  bool try_read(const ThreadControl& thread, ParkedStacks parked, ThreadSnapshot& entry, StackImage& image) const {
    const VitalSigns& signs = carrier_.vital_signs();
    const void* const saved = thread.registers.saved_registers();
    const Deadline left_at = thread.left_at.load(std::memory_order_relaxed);
    entry.is_mounted = signs.running() == &thread;
    entry.pinned_by = thread.context.pinned_by.load(std::memory_order_relaxed);
    entry.wait = thread.wait_status();
    entry.progress = static_cast<std::uint64_t>(left_at.time_since_epoch().count());
    if (entry.is_mounted) {
      // On its way into a park or out of one, it does not keep the carrier.
      entry.state = thread.is_blocked() ? ThreadState::kWaiting : ThreadState::kRunning;
      entry.since = signs.held_since();
      if (saved != nullptr) entry.stack_memory = thread.stack.memory();
      return !thread.is_unmounted();
    }
    const bool has_run = left_at != Deadline();
    entry.state = thread.is_unmounted() ? ThreadState::kWaiting : ThreadState::kReady;
    const WaitStatus own_wait = entry.wait;
    if (const ThreadControl* child = thread.lent_to.load(std::memory_order_relaxed)) {
      entry.state = ThreadState::kWaiting;
      entry.wait = {.reason = WaitReason::kJoin, .object = child};
    }
    entry.since = has_run ? std::optional(left_at) : std::nullopt;
    if (has_run && saved != nullptr && parked == ParkedStacks::kRead) {
      image = copy_suspended_stack(saved, thread.stack.memory(), thread.frozen.words());
    }
    order_reads();
    return signs.running() != &thread && thread.registers.saved_registers() == saved &&
           thread.wait_status() == own_wait;
  }

  void unwind_copies() {
    for (const auto& [index, image] : copies_) snapshot_.threads[index].stack = stacks_.add(image);
    copies_.clear();
    words_ = 0;
  }

  Snapshot& snapshot_;
  StackTable& stacks_;
  Carrier& carrier_;
  ParkedStacks parked_;
  std::vector<std::pair<std::size_t, StackImage>> copies_;
  std::size_t words_ = 0;
};

}  // namespace

void count_virtual_threads(Snapshot& snapshot, StackTable& stacks, ParkedStacks parked) {
  SchedulerCore::inspect_each([&](SchedulerCore& scheduler) {
    const std::size_t expected = snapshot.threads.size() + scheduler.stats().threads;
    snapshot.threads.reserve(expected + (expected / 8));  // growing would take long, and under a roster's lock
    snapshot.containers.push_back({.name = scheduler.options().name});
    for (Carrier* carrier : scheduler.balancer().carriers()) {
      if (carrier->is_running()) CarrierCensus(snapshot, stacks, *carrier, parked).take(snapshot.containers.size() - 1);
    }
  });
}

}  // namespace bobbin::detail
