#include "diag/stacks/sample_timers.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <utility>

#include <bobbin/base/detail/lock.hpp>

#include "base/clock.hpp"
#include "base/failure.hpp"
#include "base/platform.hpp"
#include "base/system_call.hpp"
#include "vthread/scheduler/thread_life.hpp"

namespace bobbin::detail {

// A timer's signal carries the address of its channel. A handler increments `handlers_inside` and then reads
// `receiver`. The destructor clears `receiver` and then waits for a count of zero. All four are sequentially
// consistent, so no handler calls a receiver that has been destroyed.
struct SampleTimers::Channel {
  std::atomic<Receiver*> receiver{nullptr};
  std::atomic<unsigned> handlers_inside{0};
  long process = 0;  // the owner, under `channels_lock`; a forked child treats its parent's channels as free
};

namespace {

constinit Lock channels_lock;
constinit std::array<SampleTimers::Channel, SampleTimers::kMostAtOnce> channels{};
constinit struct sigaction programs_action{};

// ThreadSanitizer calls a handler later, as a plain function, when the interrupted frames may have returned.
[[gnu::always_inline]] inline Registers registers_of_caller() noexcept {
  const auto* frame = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  return {.pc = without_signature(frame[1]), .sp = reinterpret_cast<std::uintptr_t>(frame + 2), .fp = frame[0]};
}

void pass_to_program(int signal, siginfo_t* info, void* context) {
  if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN) return;
  (programs_action.sa_flags & SA_SIGINFO) != 0 ? programs_action.sa_sigaction(signal, info, context)
                                               : programs_action.sa_handler(signal);
}

void on_sample_signal(int signal, siginfo_t* info, void* context) {
  const auto is_sender = [&](const SampleTimers::Channel& channel) { return info->si_value.sival_ptr == &channel; };
  auto* channel = info->si_code == SI_TIMER ? std::ranges::find_if(channels, is_sender) : channels.end();
  if (channel == channels.end()) {
    pass_to_program(signal, info, context);
    return;
  }
  ++channel->handlers_inside;
  if (SampleTimers::Receiver* receiver = channel->receiver.load()) {
    receiver->on_sample(kThreadSanitizer ? registers_of_caller() : registers_in(*static_cast<ucontext_t*>(context)),
                        static_cast<unsigned>(info->si_overrun) + 1);
  }
  --channel->handlers_inside;
}

bool has_sample_handler(struct sigaction& present) noexcept {
  sigaction(kSampleSignal, nullptr, &present);
  return present.sa_sigaction == on_sample_signal;
}

}  // namespace

SampleTimers::SampleTimers(Receiver& receiver) noexcept {
  const long process = system_call(SYS_getpid);
  const LockGuard guard(channels_lock);
  channel_ = std::ranges::find_if(channels, [&](const Channel& channel) { return channel.process != process; });
  if (channel_ == channels.end()) panic("more threads are being sampled at once than there are channels for");
  if (std::exchange(channel_->process, process) != 0) channel_->handlers_inside = 0;  // they were the parent's
  channel_->receiver.store(&receiver);
  if (struct sigaction action{}; !has_sample_handler(action)) {
    programs_action = std::exchange(action, {});
    action.sa_sigaction = on_sample_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigaction(kSampleSignal, &action, nullptr);
  }
}

SampleTimers::~SampleTimers() {
  while (!timers_.empty()) stop(timers_.begin()->first);
  channel_->receiver.store(nullptr);
  while (channel_->handlers_inside.load() != 0) system_call(SYS_sched_yield);
  const LockGuard guard(channels_lock);
  const long process = std::exchange(channel_->process, 0);
  const bool was_last = std::ranges::count(channels, process, &Channel::process) == 0;
  if (struct sigaction present{}; was_last && has_sample_handler(present))
    sigaction(kSampleSignal, &programs_action, nullptr);
}

bool SampleTimers::start(pid_t thread, std::chrono::nanoseconds first, std::chrono::nanoseconds interval) {
  stop(thread);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSampleSignal;
  event.sigev_value.sival_ptr = channel_;
  event._sigev_un._tid = thread;  // glibc 2.36 has no public name for it
  int& timer = timers_[thread];
  if (system_call(SYS_timer_create, cpu_clock_of(thread), &event, &timer) != 0) {
    timers_.erase(thread);
    return false;
  }
  const itimerspec times{.it_interval = to_timespec(interval), .it_value = to_timespec(first)};
  system_call(SYS_timer_settime, timer, 0, &times, nullptr);
  return true;
}

void SampleTimers::stop(pid_t thread) noexcept {
  if (const auto timer = timers_.extract(thread)) system_call(SYS_timer_delete, timer.mapped());
}

}  // namespace bobbin::detail
