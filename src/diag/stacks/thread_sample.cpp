#include "diag/stacks/thread_sample.hpp"

#include <linux/futex.h>

#include <charconv>
#include <list>
#include <string_view>

#include <fmt/format.h>

#include "base/futex.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"
#include "diag/stacks/interrupter.hpp"
#include "vthread/scheduler/thread_life.hpp"

namespace bobbin::detail {
namespace {

using Activity = ThreadSample::Activity;

constexpr std::chrono::milliseconds kSamplePollInterval{1};
constexpr std::chrono::seconds kSampleTimeout{5};
constexpr std::chrono::milliseconds kCpuTimeToAnswer{100};  // a thread that uses more is busy inside the kernel

std::uint64_t parse_hex(std::string_view text) noexcept {
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t value = 0;
  std::from_chars(text.begin(), text.end(), value, 16);
  return value;
}

std::string read_task_file(pid_t thread, std::string_view name) {
  return read_system_file(fmt::format("/proc/self/task/{}/{}", thread, name));
}

void read_status(pid_t thread, ThreadSample& sample) {
  sample.activity = Activity::kGone;
  const std::string status = read_task_file(thread, "status");
  for (const std::string_view line : split(status, "\n")) {
    const std::string_view value = line.substr(std::min(line.find('\t'), line.size() - 1) + 1);
    if (line.starts_with("SigBlk:")) sample.takes_signal = ((parse_hex(value) >> (kSampleSignal - 1U)) & 1U) == 0;
    if (line.starts_with("voluntary_ctxt_switches:")) sample.sleeps = parse_positive(value).value_or(0);
    if (line.starts_with("State:") && !value.starts_with('Z') && !value.starts_with('X')) {
      sample.activity = value.starts_with('R') ? Activity::kRunning : Activity::kBlocked;
    }
  }
}

// The file reads "running", or "NUMBER SIX_ARGUMENTS SP PC", or "-1 SP PC" outside a call. A process that is not
// dumpable cannot open it. Returns false if the thread has moved meanwhile.
bool copy_blocked_stack(pid_t thread, ThreadSample& sample, std::span<std::uintptr_t> scratch) {
  const std::string call = read_task_file(thread, "syscall");
  const std::vector<std::string_view> fields = split(call, " \n");
  if (fields.size() < 3) return call.empty();
  const Registers registers{.pc = parse_hex(fields.back()), .sp = parse_hex(fields[fields.size() - 2])};
  scratch = scratch.first(read_own_memory(registers.sp, std::as_writable_bytes(scratch)) / sizeof registers.sp);
  if (read_task_file(thread, "syscall") != call) return false;
  sample.stack = {.registers = registers, .words = {scratch.begin(), scratch.end()}};

  constexpr std::uint32_t kHeldWithWaiters = 2;
  const auto argument = [&](std::size_t index) { return parse_hex(fields[index + 1]); };
  if (fields.size() == 9 && parse_positive(fields[0]) == std::uint64_t{SYS_futex} &&
      (static_cast<int>(argument(1)) & FUTEX_CMD_MASK) == FUTEX_WAIT && argument(3) == 0) {
    sample.futex_word = argument(0);
    sample.futex_is_like_lock = static_cast<std::uint32_t>(argument(2)) == kHeldWithWaiters;
  }
  return true;
}

// Returns whether the sample is final. If not, the thread is running and has to be interrupted.
bool read_from_proc(pid_t thread, ThreadSample& sample, std::span<std::uintptr_t> scratch) {
  read_status(thread, sample);
  if (sample.activity == Activity::kBlocked) return copy_blocked_stack(thread, sample, scratch);
  return sample.activity == Activity::kGone || !sample.takes_signal;
}

// `call` is the text of the thread's syscall file. If it names no call, assume one that replaces the signal mask.
bool may_have_mask_of_call(std::string_view call) {
  constexpr std::uint64_t kEpollPwait2 = 441;  // on every architecture; older headers lack it
  const std::vector<std::string_view> fields = split(call, " \n");
  if (fields.size() != 9) return true;
  const std::uint64_t number = parse_positive(fields[0]).value_or(0);
  const auto has_argument = [&](std::size_t index) { return parse_hex(fields[index + 1]) != 0; };
  return number == SYS_rt_sigtimedwait || number == SYS_rt_sigsuspend || (number == SYS_ppoll && has_argument(3)) ||
         (number == SYS_pselect6 && has_argument(5)) ||
         ((number == SYS_epoll_pwait || number == kEpollPwait2) && has_argument(4));
}

}  // namespace

// A thread that is woken from ppoll() or the like keeps that call's mask until it runs. So the mask in /proc is the
// thread's own only while it is blocked in another call, or once it has run for a while without sleeping.
bool is_known_to_take_signal(pid_t thread) {
  constexpr int kMostAttempts = 4;
  constexpr std::chrono::microseconds kPause{200};
  constexpr std::chrono::microseconds kTimeToLeaveCall{50};
  std::optional<std::uint64_t> sleeps;
  std::chrono::nanoseconds cpu_time{};
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const std::chrono::nanoseconds ran = read_clock(cpu_clock_of(thread)) - cpu_time;
    const std::string call = read_task_file(thread, "syscall");
    ThreadSample sample;
    read_status(thread, sample);
    if (!sample.takes_signal) return false;
    if (sample.activity == Activity::kBlocked && read_task_file(thread, "syscall") == call &&
        !call.starts_with("running")) {
      return !may_have_mask_of_call(call);
    }
    if (sleeps == sample.sleeps && ran >= kTimeToLeaveCall) return true;
    sleeps = sample.sleeps;
    cpu_time = read_clock(cpu_clock_of(thread));
    pause_platform_thread(kPause);
  }
  return false;
}

std::vector<pid_t> other_platform_threads() {
  std::vector<pid_t> threads;
  const long own = system_call(SYS_gettid);
  for (const std::string& name : list_folder("/proc/self/task")) {
    const auto thread = static_cast<pid_t>(parse_positive(name).value_or(0));
    if (thread != own) threads.push_back(thread);
  }
  return threads;
}

std::string read_kernel_name(pid_t thread) {
  std::string name = read_task_file(thread, "comm");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

ThreadSample inspect_thread(pid_t thread, std::span<std::uintptr_t> scratch) {
  ThreadSample sample;
  sample.name = read_kernel_name(thread);
  static_cast<void>(read_from_proc(thread, sample, scratch));
  return sample;
}

std::vector<ThreadSample> sample_threads(const std::vector<pid_t>& threads) {
  struct Pending {
    std::size_t request;
    ThreadSample* sample;
    std::chrono::nanoseconds cpu_limit;
  };
  std::vector<ThreadSample> samples(threads.size());
  std::vector<std::uintptr_t> scratch(kLargestImage / sizeof(std::uintptr_t));
  std::vector<pid_t> running;
  std::list<Pending> pending;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    samples[i].name = read_kernel_name(threads[i]);
    if (read_from_proc(threads[i], samples[i], scratch)) continue;
    pending.push_back({.request = running.size(), .sample = &samples[i], .cpu_limit = {}});
    running.push_back(threads[i]);
  }
  if (pending.empty()) return samples;

  const Interrupter interrupter(running);
  for (Pending& one : pending) one.cpu_limit = read_clock(cpu_clock_of(running[one.request])) + kCpuTimeToAnswer;
  for (const Deadline deadline = real_now() + kSampleTimeout; !pending.empty() && real_now() < deadline;) {
    pause_platform_thread(kSamplePollInterval);
    pending.remove_if([&](const Pending& one) {
      const pid_t thread = running[one.request];
      const bool is_past_cpu_limit = read_clock(cpu_clock_of(thread)) > one.cpu_limit;
      std::optional<StackImage> answer = interrupter.answer_of(one.request);
      if (!answer) return read_from_proc(thread, *one.sample, scratch) || is_past_cpu_limit;
      one.sample->activity = Activity::kRunning;
      one.sample->stack = std::move(*answer);
      return true;
    });
  }
  return samples;
}

}  // namespace bobbin::detail
