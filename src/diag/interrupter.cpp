#include "diag/interrupter.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/clock.hpp"
#include "base/platform.hpp"
#include "base/system_call.hpp"

namespace bobbin::detail {

struct Interrupter::Request {
  using Words = std::array<std::uintptr_t, kLargestImage / sizeof(std::uintptr_t)>;

  pid_t thread = 0;
  std::optional<int> timer;

  // The handler writes these, and then releases `is_answered`.
  std::unique_ptr<Words> words = std::make_unique_for_overwrite<Words>();
  std::size_t word_count = 0;
  Registers registers;
  std::atomic<bool> is_answered{false};
};

namespace {

constinit Lock interrupter_lock;
constinit struct sigaction programs_action{};

// A handler counts itself and then reads the pointer. The destructor clears the pointer and then waits for a count of
// zero. Both are sequentially consistent, so no handler meets requests that are gone.
constinit std::atomic<std::vector<Interrupter::Request>*> open_requests{nullptr};
constinit std::atomic<unsigned> handlers_inside{0};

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
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &open_requests) {
    pass_to_program(signal, info, context);
    return;
  }
  ++handlers_inside;
  if (std::vector<Interrupter::Request>* requests = open_requests.load()) {
    const auto request = std::ranges::find(*requests, system_call(SYS_gettid), &Interrupter::Request::thread);
    if (request != requests->end() && !request->is_answered.load()) {
      request->registers = kThreadSanitizer ? registers_of_caller() : registers_in(*static_cast<ucontext_t*>(context));
      const std::span room = std::as_writable_bytes(std::span(*request->words));
      request->word_count = read_own_memory(request->registers.sp, room) / sizeof(std::uintptr_t);
      request->is_answered.store(true, std::memory_order_release);
    }
  }
  --handlers_inside;
}

std::optional<int> start_cpu_timer(pid_t thread) noexcept {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSampleSignal;
  event.sigev_value.sival_ptr = &open_requests;
  event._sigev_un._tid = thread;  // glibc 2.36 has no public name for it
  int timer = 0;
  if (system_call(SYS_timer_create, cpu_clock_of(thread), &event, &timer) != 0) return std::nullopt;
  const itimerspec soon{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 100'000}};
  system_call(SYS_timer_settime, timer, 0, &soon, nullptr);
  return timer;
}

}  // namespace

Interrupter::Interrupter(const std::vector<pid_t>& threads) : only_one_(interrupter_lock), requests_(threads.size()) {
  for (std::size_t i = 0; i < threads.size(); ++i) requests_[i].thread = threads[i];
  open_requests.store(&requests_);
  struct sigaction action{};
  action.sa_sigaction = on_sample_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigaction(kSampleSignal, nullptr, &programs_action);
  sigaction(kSampleSignal, &action, nullptr);
  for (Request& request : requests_) request.timer = start_cpu_timer(request.thread);
}

Interrupter::~Interrupter() {
  for (const Request& request : requests_) {
    if (request.timer) system_call(SYS_timer_delete, *request.timer);
  }
  struct sigaction present{};
  sigaction(kSampleSignal, nullptr, &present);
  if (present.sa_sigaction == on_sample_signal) sigaction(kSampleSignal, &programs_action, nullptr);
  open_requests.store(nullptr);
  while (handlers_inside.load() != 0) system_call(SYS_sched_yield);
}

std::optional<StackImage> Interrupter::answer_of(std::size_t index) const {
  const Request& request = requests_[index];
  if (!request.is_answered.load(std::memory_order_acquire)) return std::nullopt;
  return StackImage{.registers = request.registers,
                    .words = {request.words->data(), request.words->data() + request.word_count}};
}

}  // namespace bobbin::detail
