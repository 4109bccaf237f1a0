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
constinit thread_local volatile int witness = kInitialValue;

struct Trial {
  std::uintptr_t block = 0;
  pthread_key_t key{};
  pthread_mutex_t callers_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  int destroyed = 0;
};

const char* check_identity(Trial& trial) noexcept {
  const auto is_own = [&](const volatile void* address) {
    return layout.block.contains(offset_of(const_cast<const void*>(address), trial.block));
  };
  if (pthread_self() != trial.block + static_cast<std::uintptr_t>(layout.descriptor.begin)) return "pthread_self()";
  if (!is_own(&errno) || errno != 0) return "errno";
  if (!is_own(&witness) || witness != kInitialValue) return "a thread_local";
  if (!is_own(&_res) || _res.options != 0) return "the resolver's state";
  if (std::toupper('a') == 'a') return "the locale";
  if (pthread_mutex_trylock(&trial.callers_mutex) != EBUSY) return "a recursive mutex";
  const std::size_t modules = at(at(trial.block, layout.dtv.pointer) - layout.dtv.entry_size, layout.dtv.length);
  if (modules < layout.dtv.startup_modules || modules > USHRT_MAX) return "the table of modules";
  return nullptr;
}

const char* check_keys(Trial& trial) noexcept {
  const volatile bool& is_used = at<bool>(trial.block, layout.keys.is_used);
  if (is_used || pthread_getspecific(trial.key) != nullptr) return "a key";
  if (pthread_setspecific(trial.key, &trial.destroyed) != 0 || !is_used) return "the mark of a key's use";
  void* volatile allocated = std::malloc(1);
  std::free(allocated);
  trial.destroyed = 0;
  run_thread_destructors();
  return trial.destroyed == 1 && pthread_getspecific(trial.key) == nullptr ? nullptr : "a key's destructor";
}

// Returns what was not as on a new thread, or null.
[[gnu::noinline]] const char* live_one_life(Trial& trial) noexcept {
  begin_thread();
  const char* wrong = check_identity(trial);
  if (wrong == nullptr) wrong = check_keys(trial);
  end_thread();
  witness = 0;
  errno = EDOM;
  return wrong;
}

[[gnu::noinline]] const char* live_on_block(Trial& trial) noexcept {
  const std::uintptr_t own = read_thread_pointer();
  move_to_block(own, trial.block);
  const char* wrong = live_one_life(trial);
  move_to_block(trial.block, own);
  return wrong;
}

}  // namespace

void check_thread_block(ThreadBlock block) {
  Trial trial{.block = block.thread_pointer()};
  expect(pthread_key_create(&trial.key, [](void* count) { ++*static_cast<int*>(count); }) == 0, "no key is left");
  static_cast<void>(platform_locals());  // a signal for setuid() cannot be blocked, and its handler needs them
  const SignalsBlocked blocked;
  pthread_mutex_lock(&trial.callers_mutex);
  const char* wrong = nullptr;
  bool exists = block.try_create(0);
  for (int life = 0; life < 2 && exists && wrong == nullptr; ++life) {
    wrong = live_on_block(trial);
    if (life == 0 && block.try_reset()) continue;
    block.destroy();
    exists = life == 1 || wrong != nullptr || block.try_create(0);
  }
  pthread_mutex_unlock(&trial.callers_mutex);
  pthread_key_delete(trial.key);
  if (!exists) throw_out_of_memory();
  if (wrong != nullptr) throw Unsupported(std::string("the self-check failed on ") + wrong);
}

}  // namespace bobbin::detail::glibc
