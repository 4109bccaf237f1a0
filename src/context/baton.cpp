// The fallback context: a real thread, which runs only while it holds its carrier's baton. To switch is to pass the
// baton on and sleep until one comes back. It uses nothing private to glibc, so sanitizers and debuggers understand it.

#include <pthread.h>

#include <climits>
#include <utility>

#include "base/futex.hpp"
#include "base/platform_locals.hpp"
#include "base/platform_thread.hpp"
#include "base/thread_key.hpp"
#include "base/thread_pointer.hpp"
#include "context/context.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {

struct Baton {
  // Release here and acquire in await() carry `locals`, and all that the carrier's previous context wrote.
  void pass_here() noexcept {
    locals = std::exchange(bobbin_platform_locals, nullptr);
    locals->kernel_id.store(kernel_id.load(std::memory_order_relaxed), std::memory_order_relaxed);
    has_arrived.store(1, std::memory_order_release);
    futex_wake(has_arrived);
  }

  void await() noexcept {
    while (has_arrived.exchange(0, std::memory_order_acquire) == 0) futex_wait(has_arrived, 0);
    bobbin_platform_locals = locals;
    locals->kernel_id.store(kernel_id.load(std::memory_order_relaxed), std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> has_arrived{0};
  std::atomic<pid_t> kernel_id{0};
  PlatformLocals* locals = nullptr;

  // For a virtual thread.
  const Routine* routine = nullptr;
  void* argument = nullptr;
  ThreadKey* end_key = nullptr;
  int destructor_rounds = 0;
};

Context::~Context() {
  if (uses_pthread_contexts) delete baton_;
}

void Context::create_for_carrier() {
  if (uses_pthread_contexts) baton_ = new Baton;
}

void Context::attach_platform_thread() noexcept {
  const auto kernel_id = static_cast<pid_t>(system_call(SYS_gettid));
  bobbin_platform_locals->kernel_id.store(kernel_id, std::memory_order_relaxed);
  if (uses_pthread_contexts) {
    baton_->kernel_id.store(kernel_id, std::memory_order_relaxed);
  } else {
    thread_pointer_ = read_thread_pointer();
  }
}

void Context::create_pthread(std::span<std::byte> memory, const Routine& routine, void* argument) {
  static constinit ThreadKey end_key(end_pthread);
  baton_ = new Baton{.routine = &routine, .argument = argument, .end_key = &end_key};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  int error = pthread_attr_setstack(&attributes, memory.data(), memory.size());
  if (error == 0) error = pthread_create(&thread, &attributes, enter_pthread, baton_);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw_no_thread(error, kNameOfPthreadContext);
}

void* Context::enter_pthread(void* baton) noexcept {
  Baton& own = *static_cast<Baton*>(baton);
  own.kernel_id.store(static_cast<pid_t>(system_call(SYS_gettid)), std::memory_order_relaxed);
  set_kernel_thread_name(kNameOfPthreadContext);
  own.await();
  own.end_key->set(&own);
  own.routine->run(own.argument);
  return nullptr;
}

// After the thread's function returns, glibc destroys the `thread_local` variables, and then the values of keys in
// several rounds. Those destructors may wait, which needs the baton, so this key sets itself again until the last round
// but one. The last round is too late, because sanitizers free their state for the thread in it.
void Context::end_pthread(void* baton) noexcept {
  Baton& own = *static_cast<Baton*>(baton);
  if (++own.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    own.end_key->set(&own);
    return;
  }
  own.routine->finish(own.argument);
  Context& next = own.routine->leave(own.argument);
  bobbin_own_context = nullptr;
  next.baton_->pass_here();
}

// The thread is detached, so it cannot be joined. TSan would report a joinable one that was alive at exit as a leak.
void Context::await_end_of_pthread() const noexcept { await_end_of_kernel_thread(kernel_id()); }

void Context::pass_baton_and_wait(Context& to) noexcept {
  std::pair<Baton*, Baton*> batons(baton_, to.baton_);
  const auto pass_and_wait = [](void* erased) {
    const auto [own, next] = *static_cast<std::pair<Baton*, Baton*>*>(erased);
    next->pass_here();
    own->await();
  };
  bobbin_call_suspended(&registers_, pass_and_wait, &batons);
}

pid_t Context::kernel_id() const noexcept {
  return uses_pthread_contexts && baton_ != nullptr ? baton_->kernel_id.load(std::memory_order_relaxed) : 0;
}

}  // namespace bobbin::detail
