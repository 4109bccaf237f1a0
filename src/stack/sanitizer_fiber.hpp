#pragma once

#include <cstddef>
#include <span>

#include <bobbin/base/detail/lock.hpp>

#include "base/platform.hpp"

#ifdef BOBBIN_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#endif
#ifdef BOBBIN_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace bobbin::detail {

/// Whether the context that a switch leaves will run again.
enum class Leaving : bool { kForNow, kForGood };

// What the sanitizer of this build has to know of one context. `live` is the lowest address of its suspended frames.

#if defined(BOBBIN_ADDRESS_SANITIZER)

/// Threads go on ending while the process exits. This keeps their fake stacks mapped while the leak check reads them.
inline constinit Lock fake_stacks_lock;

class SanitizerFiber {
 public:
  void adopt_platform_thread() noexcept {}
  void create(std::span<std::byte> stack) noexcept {
    bottom_ = stack.data();
    size_ = stack.size();
  }

  // The frames that never returned are still poisoned.
  void destroy(const void* live) const noexcept { __asan_unpoison_memory_region(live, bytes_above(live)); }

  void before_switch(const SanitizerFiber& to, Leaving leaving) noexcept {
    if (leaving == Leaving::kForGood) {
      const LockGuard guard(fake_stacks_lock);
      fake_stack_ = nullptr;
    }
    __sanitizer_start_switch_fiber(leaving == Leaving::kForGood ? nullptr : &fake_stack_, to.bottom_, to.size_);
  }
  void after_switch(SanitizerFiber& from) noexcept {
    __sanitizer_finish_switch_fiber(fake_stack_, &from.bottom_, &from.size_);
  }

  // The leak check scans only running stacks. Locals may also sit in frames that ASan has moved off the stack.
  [[gnu::no_sanitize_address]] void show_to_leak_check(const void* live, const void* frames) const noexcept {
    __lsan_register_root_region(frames, bytes_above(live));
    const auto* words = static_cast<void* const*>(frames);
    const LockGuard guard(fake_stacks_lock);
    for (std::size_t i = 0; i < bytes_above(live) / sizeof(void*); ++i) {
      void* begin = nullptr;
      void* end = nullptr;
      if (__asan_addr_is_in_fake_stack(fake_stack_, words[i], &begin, &end) == nullptr) continue;
      __lsan_register_root_region(begin, static_cast<std::size_t>(static_cast<char*>(end) - static_cast<char*>(begin)));
    }
  }

 private:
  [[nodiscard]] std::size_t bytes_above(const void* live) const noexcept {
    return static_cast<std::size_t>(static_cast<const char*>(bottom_) + size_ - static_cast<const char*>(live));
  }

  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* fake_stack_ = nullptr;
};

#elif defined(BOBBIN_THREAD_SANITIZER)

class SanitizerFiber {
 public:
  void adopt_platform_thread() noexcept { fiber_ = __tsan_get_current_fiber(); }
  void create(std::span<std::byte> /*stack*/) noexcept { fiber_ = __tsan_create_fiber(0); }
  void destroy(const void* /*live*/) const noexcept { __tsan_destroy_fiber(fiber_); }

  // Inlined even without optimisation: a return from here would be booked to the other fiber.
  [[gnu::always_inline]] void before_switch(const SanitizerFiber& to, Leaving /*leaving*/) const noexcept {
    __tsan_switch_to_fiber(to.fiber_, 0);
  }
  void after_switch(SanitizerFiber& /*from*/) const noexcept {}
  void show_to_leak_check(const void* /*live*/, const void* /*frames*/) const noexcept {}

 private:
  void* fiber_ = nullptr;
};

#else

class SanitizerFiber {
 public:
  void adopt_platform_thread() const noexcept {}
  void create(std::span<std::byte> /*stack*/) const noexcept {}
  void destroy(const void* /*live*/) const noexcept {}
  void before_switch(const SanitizerFiber& /*to*/, Leaving /*leaving*/) const noexcept {}
  void after_switch(SanitizerFiber& /*from*/) const noexcept {}
  void show_to_leak_check(const void* /*live*/, const void* /*frames*/) const noexcept {}
};

#endif

}  // namespace bobbin::detail
