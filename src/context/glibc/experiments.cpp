#include "context/glibc/experiments.hpp"

#include <cxxabi.h>
#include <resolv.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/failure.hpp"
#include "base/futex.hpp"
#include "base/map_pages.hpp"
#include "base/platform_thread.hpp"
#include "base/signal_mask.hpp"
#include "base/thread_pointer.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
// What pthread_cleanup_push() is made of in C. glibc's header hides them from C++.
extern "C" int bobbin_set_exit_point(void* buffer, int saves_mask) noexcept asm("__sigsetjmp")
    __attribute__((returns_twice));
extern "C" void bobbin_register_exit_point(__pthread_unwind_buf_t* buffer) asm("__pthread_register_cancel");
extern "C" void bobbin_unregister_exit_point(__pthread_unwind_buf_t* buffer) asm("__pthread_unregister_cancel");
extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace bobbin::detail::glibc {
namespace {

constexpr std::size_t kStackForExperiments = std::size_t{256} * 1024;

std::optional<Offset> find_word(std::uintptr_t base, Range range, std::uintptr_t value) noexcept {
  for (Offset offset = range.begin; offset + kWordSize <= range.end; offset += kWordSize) {
    if (at(base, offset) == value) return offset;
  }
  return std::nullopt;
}

void allocate_and_free() noexcept {
  for (int round = 0; round < 2; ++round) {  // since 2.42, the cache is made later than the arena
    void* volatile block = std::malloc(1);
    std::free(block);
  }
}

// Google's tcmalloc registers an rseq area in the thread's block and trusts it, but the kernel would not update a copy.
bool has_foreign_rseq(std::uintptr_t own) noexcept {
  constexpr Offset kCpuNumber = 4;
  if (layout.rseq != 0 && at<std::int32_t>(own, layout.rseq + kCpuNumber) >= 0) return false;
  constexpr int kUnregister = 1;
  alignas(32) static constinit std::array<std::uint32_t, 8> area{};
  const long result = system_call(SYS_rseq, area.data(), sizeof area, 0, 0);
  if (result == 0) system_call(SYS_rseq, area.data(), sizeof area, kUnregister, 0);
  return result == -EINVAL;
}

struct Probe {
  BlockImage image;
  const char* obstacle = nullptr;
  std::atomic<std::uint32_t> is_done{0};
};

void find_malloc_words(Probe& probe, std::uintptr_t own) noexcept {
  const int error = errno;
  allocate_and_free();
  errno = error;
  std::size_t count = 0;
  for (Offset offset = layout.libc_tls.begin; offset + kWordSize <= layout.libc_tls.end; offset += kWordSize) {
    if (at(own, offset) == at(probe.image.base(), offset)) continue;
    if (++count < layout.per_carrier_words.size()) {
      layout.per_carrier_words[count] = offset;
    } else {
      probe.obstacle = "glibc's malloc keeps more for each thread than expected";
    }
  }
  if (count == 0 && has_foreign_rseq(own)) probe.obstacle = "the allocator uses restartable sequences";
}

// pthread_exit() unwinds until a frame catches it, or until it passes the stack address saved in this buffer. A virtual
// thread's stack is elsewhere, so glibc jumps to the buffer only if it runs out of frames to unwind.
constinit __pthread_unwind_buf_t exit_point{};

void* probe_self(void* erased) {
  if (bobbin_set_exit_point(&exit_point, 0) != 0) {
    panic("pthread_exit() on a virtual thread met a frame without unwind tables, or a coroutine's stack");
  }
  bobbin_register_exit_point(&exit_point);
  Probe& probe = *static_cast<Probe*>(erased);
  const std::uintptr_t own = probe.image.taken_at = read_thread_pointer();
  std::memcpy(probe.image.bytes.data(), &at<std::byte>(own, layout.block.begin), layout.block.size());

  find_malloc_words(probe, own);
  layout.resolver = offset_of(&_res, own);
  layout.exit_buffer = find_word(own, layout.descriptor, reinterpret_cast<std::uintptr_t>(&exit_point)).value_or(0);
  const void* robust_list = nullptr;
  if (std::size_t size = 0; system_call(SYS_get_robust_list, 0, &robust_list, &size) == 0 && robust_list != nullptr) {
    layout.robust_list = offset_of(robust_list, own);
  }
  bobbin_unregister_exit_point(&exit_point);
  probe.is_done.store(1, std::memory_order_release);
  futex_wake(probe.is_done);
  return nullptr;
}

}  // namespace

std::span<std::byte> map_small_stack() {
  const std::size_t size = kStackForExperiments + (2 * layout.block.size());
  void* stack = map_pages(size);
  if (stack == nullptr) throw_out_of_memory();
  return {static_cast<std::byte*>(stack), size};
}

int try_start_on(std::span<std::byte> stack, pthread_t& thread, void* (*body)(void*), void* argument,
                 int detach_state) noexcept {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  pthread_attr_setdetachstate(&attributes, detach_state);
  const SignalsBlocked blocked;
  const int error = layout.create_thread(&thread, &attributes, body, argument);
  pthread_attr_destroy(&attributes);
  return error;
}

pthread_t start_on_own_stack(void* (*body)(void*), void* argument, int detach_state) {
  const std::span<std::byte> stack = map_small_stack();
  pthread_t thread{};
  const int error = try_start_on(stack, thread, body, argument, detach_state);
  if (error == 0) return thread;
  system_call(SYS_munmap, stack.data(), stack.size());
  throw_no_thread(error, "bobbin-start-up");
}

// Every block inherits this thread's detached state, so pthread_join() refuses a virtual thread even without the hooks.
BlockImage probe_new_thread() {
  Probe probe;
  probe.image.bytes.resize(layout.block.size());
  static_cast<void>(start_on_own_stack(probe_self, &probe, PTHREAD_CREATE_DETACHED));
  while (probe.is_done.load(std::memory_order_acquire) == 0) futex_wait(probe.is_done, 0);
  expect(probe.obstacle == nullptr, probe.obstacle);
  expect(layout.exit_buffer != 0, "glibc's descriptor does not say where pthread_exit() ends");
  expect(layout.descriptor.contains(layout.resolver), "the resolver's state is not in glibc's descriptor");
  expect(layout.descriptor.contains(layout.robust_list), "the list of robust mutexes is not in glibc's descriptor");
  return std::move(probe.image);
}

// Registers two no-op destructors. The list's head is the only word of libc's TLS that the second one changes.
void find_destructor_list(Layout& found) {
  static constinit char object = 0;
  const auto add_destructor = [] { abi::__cxa_thread_atexit([](void*) {}, &object, &__dso_handle); };
  const std::uintptr_t own = read_thread_pointer();
  std::vector<std::uintptr_t> before(found.libc_tls.size() / kWordSize);
  allocate_and_free();
  add_destructor();
  std::memcpy(before.data(), &at(own, found.libc_tls.begin), before.size() * kWordSize);
  add_destructor();
  const std::uintptr_t* after = &at(own, found.libc_tls.begin);
  const auto [earlier, head] = std::mismatch(before.begin(), before.end(), after);
  expect(earlier != before.end() && std::equal(earlier + 1, before.end(), head + 1) && *head != 0,
         "glibc's list of thread_local destructors is not where expected");

  constexpr Range kNode{0, 4 * kWordSize};  // a function, its argument, its module and a link, in some order
  const std::optional<Offset> next = find_word(*head, kNode, *earlier);
  const std::optional<Offset> argument = find_word(*head, kNode, reinterpret_cast<std::uintptr_t>(&object));
  expect(next && argument, "glibc's thread_local destructors are not kept as expected");
  found.destructors = {.head = offset_of(head, own), .next = *next, .object = *argument};
}

}  // namespace bobbin::detail::glibc
