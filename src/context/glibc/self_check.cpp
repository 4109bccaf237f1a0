#include "context/glibc/self_check.hpp"

#include <pthread.h>
#include <resolv.h>
#include <sched.h>

#include <cctype>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/failure.hpp"
#include "base/platform_locals.hpp"
#include "base/signal_mask.hpp"
#include "base/thread_pointer.hpp"
#include "context/glibc/thread_life.hpp"

namespace bobbin::detail::glibc {
namespace {

constexpr int kInitialValue = 1815;
constinit thread_local volatile int test_variable = kInitialValue;

struct SelfCheck {
  std::uintptr_t block = 0;
  pthread_key_t key{};
  pthread_mutex_t callers_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  int destroyed = 0;
};

const char* check_identity(SelfCheck& check) noexcept {
  const auto is_own = [&](const volatile void* address) {
    return layout.block.contains(offset_of(const_cast<const void*>(address), check.block));
  };
  if (pthread_self() != check.block + static_cast<std::uintptr_t>(layout.descriptor.begin)) return "pthread_self()";
  if (!is_own(&errno) || errno != 0) return "errno";
  if (!is_own(&test_variable) || test_variable != kInitialValue) return "a thread_local";
  if (!is_own(&_res) || _res.options != 0) return "the resolver's state";
  if (std::toupper('a') == 'a') return "the locale";
  if (pthread_mutex_trylock(&check.callers_mutex) != EBUSY) return "a recursive mutex";
  const std::size_t modules = at(at(check.block, layout.dtv.pointer) - layout.dtv.entry_size, layout.dtv.length);
  if (modules < layout.dtv.startup_modules || modules > USHRT_MAX) return "the table of modules";
  return nullptr;
}

const char* check_keys(SelfCheck& check) noexcept {
  const volatile bool& is_used = at<bool>(check.block, layout.keys.is_used);
  if (is_used || pthread_getspecific(check.key) != nullptr) return "a key";
  if (pthread_setspecific(check.key, &check.destroyed) != 0 || !is_used) return "the mark of a key's use";
  void* volatile allocated = std::malloc(1);
  std::free(allocated);
  check.destroyed = 0;
  run_thread_destructors();
  return check.destroyed == 1 && pthread_getspecific(check.key) == nullptr ? nullptr : "a key's destructor";
}

// Simulates a thread from start to end. Returns the name of what differed from a new thread, or null.
[[gnu::noinline]] const char* simulate_thread(SelfCheck& check) noexcept {
  begin_thread();
  const char* wrong = check_identity(check);
  if (wrong == nullptr) wrong = check_keys(check);
  end_thread();
  test_variable = 0;
  errno = EDOM;
  return wrong;
}

[[gnu::noinline]] const char* simulate_thread_on_block(SelfCheck& check) noexcept {
  const std::uintptr_t own = read_thread_pointer();
  move_to_block(own, check.block);
  const char* wrong = simulate_thread(check);
  move_to_block(check.block, own);
  return wrong;
}

}  // namespace

void check_thread_block(ThreadBlock block) {
  SelfCheck check{.block = block.thread_pointer()};
  expect(pthread_key_create(&check.key, [](void* count) { ++*static_cast<int*>(count); }) == 0, "no key is left");
  static_cast<void>(platform_locals());  // setuid()'s signal cannot be blocked, and its handler needs these
  const SignalsBlocked blocked;
  pthread_mutex_lock(&check.callers_mutex);
  const char* wrong = nullptr;
  bool exists = block.try_create(0);
  for (int round = 0; round < 2 && exists && wrong == nullptr; ++round) {
    wrong = simulate_thread_on_block(check);
    if (round == 0 && block.try_reset()) continue;
    block.destroy();
    exists = round == 1 || wrong != nullptr || block.try_create(0);
  }
  pthread_mutex_unlock(&check.callers_mutex);
  pthread_key_delete(check.key);
  if (!exists) throw_out_of_memory();
  if (wrong != nullptr) throw Unsupported(std::string("the self-check failed on ") + wrong);
}

}  // namespace bobbin::detail::glibc
