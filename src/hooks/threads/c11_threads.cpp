// C11's <threads.h>. glibc builds it on its pthread functions, but calls those directly, bypassing the hooks.

#include <threads.h>

#include <cstdint>

#include "hooks/libc.hpp"

namespace {

int c11_result(int error) noexcept {
  switch (error) {
    case 0:
      return thrd_success;
    case EBUSY:
      return thrd_busy;
    case ETIMEDOUT:
      return thrd_timedout;
    default:
      return thrd_error;
  }
}

pthread_mutex_t* as_pthreads(mtx_t* mutex) noexcept { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* as_pthreads(cnd_t* condition) noexcept { return reinterpret_cast<pthread_cond_t*>(condition); }

}  // namespace

extern "C" {

int mtx_lock(mtx_t* mutex) { return c11_result(pthread_mutex_lock(as_pthreads(mutex))); }

int mtx_timedlock(mtx_t* mutex, const timespec* until) {
  return c11_result(pthread_mutex_timedlock(as_pthreads(mutex), until));
}

int mtx_trylock(mtx_t* mutex) { return c11_result(pthread_mutex_trylock(as_pthreads(mutex))); }

int mtx_unlock(mtx_t* mutex) { return c11_result(pthread_mutex_unlock(as_pthreads(mutex))); }

void mtx_destroy(mtx_t* mutex) { pthread_mutex_destroy(as_pthreads(mutex)); }

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return c11_result(pthread_cond_wait(as_pthreads(condition), as_pthreads(mutex)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* until) {
  return c11_result(pthread_cond_timedwait(as_pthreads(condition), as_pthreads(mutex), until));
}

int cnd_signal(cnd_t* condition) { return c11_result(pthread_cond_signal(as_pthreads(condition))); }

int cnd_broadcast(cnd_t* condition) { return c11_result(pthread_cond_broadcast(as_pthreads(condition))); }

void cnd_destroy(cnd_t* condition) { pthread_cond_destroy(as_pthreads(condition)); }

void call_once(once_flag* flag, void (*initialize)()) {
  pthread_once(reinterpret_cast<pthread_once_t*>(flag), initialize);
}

void thrd_yield() { sched_yield(); }

int thrd_join(thrd_t thread, int* status) {
  void* result = nullptr;
  const int error = pthread_join(thread, &result);
  if (error == 0 && status != nullptr) *status = static_cast<int>(reinterpret_cast<std::intptr_t>(result));
  return c11_result(error);
}

int thrd_detach(thrd_t thread) { return c11_result(pthread_detach(thread)); }

}  // extern "C"
