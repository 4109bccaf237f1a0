#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>

#include "hooks/io/connection_reset.hpp"
#include "hooks/io/kept_error.hpp"
#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"
#include "reactor/descriptor.hpp"

namespace bobbin::detail {

enum class FileKind : std::uint8_t {
  kUnknown,
  kSocket,
  kPipe,
  kDevice,  // anything else that can be polled
  kFile,    // has no readiness, and may wait for a disk
};

/// One blocking call of libc on one descriptor, made of attempts that do not block and waits between them. It leaves
/// the descriptor's mode alone, since duplicates and other processes share that. Results are as the kernel gives them.
class DescriptorCall {
 public:
  DescriptorCall(Caller caller, int number, Direction direction) noexcept : caller_(caller), direction_(direction) {
    if (!caller.is_task()) return;
    descriptor_ = Descriptor::borrow(number);
    if (descriptor_) readiness_count_ = descriptor_->readiness_count(direction);
    if (!own_context()->is_virtual) signals_.emplace();
    share_carrier();
  }

  /// If false, pass the call on to libc.
  [[nodiscard]] bool is_ours() const noexcept { return descriptor_.has_value(); }

  [[nodiscard]] Caller caller() const noexcept { return caller_; }
  [[nodiscard]] const Descriptor& descriptor() const noexcept { return *descriptor_; }
  [[nodiscard]] bool reads() const noexcept { return direction_ == Direction::kRead; }

  /// The outcome of `call(number)`, which does not block, or -EBADF if the descriptor has been closed since.
  template <class Call>
  [[nodiscard]] long attempt(const Call& call) const noexcept {
    return descriptor_->use([&](int number) { return outcome_of([&] { return call(number); }); });
  }

  /// attempt(), for a call that may block. A close() does not wait for it.
  template <class Call>
  [[nodiscard]] long call_blocking(const Call& call) const {
    return outcome_of([&] { return call(descriptor_->number()); });
  }

  /// For a call that has no equivalent of MSG_DONTWAIT: it is made once poll() reports readiness. It still blocks if a
  /// thread outside bobbin or another process gets in between.
  [[nodiscard]] long call_when_ready(FunctionRef<long(int)> call) noexcept;

  /// For an attempt after partial progress. The call will return its progress, so this saves a broken connection's
  /// error, which the kernel gives only once, for the next call.
  void keep_if_error(long outcome) const noexcept {
    if (outcome == -ECONNRESET || outcome == -ETIMEDOUT) keep_error(*descriptor_, static_cast<int>(outcome));
  }

  /// Takes the saved error, or returns 0.
  [[nodiscard]] long take_kept_error() const noexcept {
    return descriptor_->notes().kept_error.load() != 0 ? take_error(*descriptor_) : 0;
  }

  /// Returns 0 when another attempt is due, -EAGAIN in non-blocking mode or past the socket's timeout, or -EINTR. A
  /// stop request resets a connection, with -ECONNRESET; fails a listener or a datagram socket, with -ECANCELED; and
  /// leaves anything else waiting.
  [[nodiscard]] long wait() noexcept;

  /// Part of the call's work is done. The kernel restarts no such call, so any handler ends its later waits.
  void note_progress() noexcept { has_progressed_ = true; }

  /// wait(), for something that epoll does not report.
  [[nodiscard]] long back_off(PollBackoff& backoff) noexcept;

  /// The file's status flags, as they were when it was first asked.
  [[nodiscard]] bool has_flag(int flag) noexcept;

  /// Which of poll()'s `events` hold now, with errors and hang-ups.
  [[nodiscard]] int readiness(int events) const noexcept;

  /// An integer of SOL_SOCKET, or -1.
  [[nodiscard]] int socket_option(int name) const noexcept;

  /// The cached kind. The number may have been closed and reused without the hooks, so call find_kind() wherever a
  /// wrong guess would do harm.
  [[nodiscard]] FileKind likely_kind() const noexcept {
    return static_cast<FileKind>(descriptor_->notes().kind.load(std::memory_order_relaxed));
  }

  /// kUnknown if the descriptor is not open.
  [[nodiscard]] FileKind find_kind() noexcept;

 private:
  [[nodiscard]] WaitReason reason() const noexcept { return reads() ? WaitReason::kReadable : WaitReason::kWritable; }
  [[nodiscard]] long wait_by(FunctionRef<int(Deadline)> wait_until) noexcept;
  [[nodiscard]] long handle_stop() noexcept;
  [[nodiscard]] bool begin_waiting(bool may_use_cached_mode) noexcept;
  [[nodiscard]] bool query_mode() noexcept;

  Caller caller_;
  Direction direction_;
  OnStop on_stop_ = OnStop::kReturn;  // kKeepWaiting once handle_stop() has left the call alone
  bool is_late_ = false;
  bool has_progressed_ = false;
  std::optional<Descriptor> descriptor_;
  std::optional<long> flags_;
  ReadinessCount readiness_count_{};  // before the first attempt
  std::optional<Deadline> waits_since_;
  Deadline deadline_ = kNever;
  bool uses_cached_mode_ = false;  // if so, `deadline_` is when to re-check with the kernel
  bool has_timeout_ = false;
  std::optional<SignalWatch> signals_;  // since the call began or restarted, and only on a platform thread
  std::optional<ReadinessWait> readiness_;
};

/// The body of a hook on what may be a connection: `make(call)`, which returns as libc does, inside unless_reset().
template <class Make>
[[gnu::always_inline]] inline auto with_call(Caller caller, int number, Direction direction, const Make& make) {
  return unless_reset(caller, number, [&]() __attribute__((always_inline)) {
    DescriptorCall call(caller, number, direction);
    return make(call);
  });
}

}  // namespace bobbin::detail
