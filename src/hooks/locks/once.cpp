// pthread_once(), and the guards of static initializers in the Itanium C++ ABI.

#include <cxxabi.h>

#include <memory>

#include "base/platform.hpp"
#include "hooks/libc.hpp"
#include "hooks/locks/word_wait.hpp"
#include "trace/initializers.hpp"

namespace bobbin::detail {
namespace {

/// The first word of either object. Compiled code tests a guard's first byte itself, so only kDone may set that.
class [[gnu::may_alias]] Once {
 public:
  [[nodiscard]] static Once& at(void* object) noexcept { return *static_cast<Once*>(object); }

  [[nodiscard]] bool is_done() const noexcept { return state_.load(std::memory_order_acquire) == kDone; }

  /// Returns true if the caller is to initialize, and then to call finish() or give_up().
  [[nodiscard]] bool begin(Caller caller) {
    const std::uint32_t running = kRunning | (fork_depth() << kDepthShift);
    for (std::uint32_t seen = state_.load(); seen != kDone; seen = state_.load()) {
      if ((seen & ~kAwaited) != running) {  // nobody has begun, or only a thread that a fork has left behind
        if (!state_.compare_exchange_strong(seen, running)) continue;
        note_initializer(this, current_context().id);
        return true;
      }
      if (state_.compare_exchange_strong(seen, running | kAwaited)) {
        static_cast<void>(await_change(state_, running | kAwaited, {caller, WaitReason::kInitializer}));
      }
    }
    return false;
  }

  void finish() noexcept { set_state_and_wake(kDone); }
  void give_up() noexcept { set_state_and_wake(0); }

 private:
  static constexpr std::uint32_t kDone = 1;
  static constexpr std::uint32_t kRunning = 1U << 8U;
  static constexpr std::uint32_t kAwaited = 1U << 9U;
  static constexpr unsigned kDepthShift = 10;

  void set_state_and_wake(std::uint32_t next) noexcept {
    forget_initializer(this);
    if ((state_.exchange(next) & kAwaited) != 0) wake_waiters(state_);
  }

  Word state_;
};

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" int pthread_once(pthread_once_t* control, void (*initialize)()) {
  Once& once = Once::at(control);
  if (once.is_done()) return 0;
  if (!once.begin(Caller())) return 0;
  // Not try and catch: the unwinder itself calls this function, and so does C code that pthread_cancel() unwinds.
  struct GiveUp {
    void operator()(Once* unfinished) const noexcept { unfinished->give_up(); }
  };
  std::unique_ptr<Once, GiveUp> attempt(&once);
  initialize();
  attempt.release()->finish();
  return 0;
}

#ifdef BOBBIN_THREAD_SANITIZER
#define BOBBIN_GUARD_FUNCTION(name) __wrap_##name
#else
#define BOBBIN_GUARD_FUNCTION(name) name
#endif

namespace __cxxabiv1 {  // NOLINT(readability-identifier-naming)
extern "C" {

int BOBBIN_GUARD_FUNCTION(__cxa_guard_acquire)(__guard* guard) { return Once::at(guard).begin(Caller()) ? 1 : 0; }

void BOBBIN_GUARD_FUNCTION(__cxa_guard_release)(__guard* guard) noexcept { Once::at(guard).finish(); }

void BOBBIN_GUARD_FUNCTION(__cxa_guard_abort)(__guard* guard) noexcept { Once::at(guard).give_up(); }

}  // extern "C"
}  // namespace __cxxabiv1
