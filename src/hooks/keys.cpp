// A sanitizer finds its own state through these functions, so on the way to libc they run nothing that it checks.

#include "hooks/key_values.hpp"
#include "hooks/libc.hpp"
#include "hooks/modules.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

// A sanitizer starts before any constructor, and so gets the first key.
bool is_sanitizers(pthread_key_t key) noexcept { return key == 0 && has_sanitizer(); }

bool is_per_virtual_thread(pthread_key_t key) noexcept {
  const void* creator = key < PTHREAD_KEYS_MAX ? __atomic_load_n(&key_records[key].creator, __ATOMIC_RELAXED) : nullptr;
  return creator != nullptr && mounted_context() != nullptr && mounted_context()->is_virtual && !is_allocators(creator);
}

void record_key(pthread_key_t key, const void* creator, void (*destructor)(void*)) noexcept {
  KeyRecord& record = key_records[key];
  __atomic_fetch_add(&record.generation, 1, __ATOMIC_RELAXED);
  __atomic_store_n(&record.has_been_read, false, __ATOMIC_RELAXED);
  __atomic_store_n(&record.destructor, destructor, __ATOMIC_RELAXED);
  __atomic_store_n(&record.creator, creator, __ATOMIC_RELAXED);
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) noexcept {
  const int error = libc::pthread_key_create(key, destructor);
  if (error == 0 && !is_sanitizers(*key)) record_key(*key, __builtin_return_address(0), destructor);
  return error;
}

int pthread_key_delete(pthread_key_t key) noexcept {
  if (key < PTHREAD_KEYS_MAX) record_key(key, nullptr, nullptr);
  return libc::pthread_key_delete(key);
}

void* pthread_getspecific(pthread_key_t key) noexcept {
  if (key < PTHREAD_KEYS_MAX && !__atomic_load_n(&key_records[key].has_been_read, __ATOMIC_RELAXED)) {
    __atomic_store_n(&key_records[key].has_been_read, true, __ATOMIC_RELAXED);
  }
  return is_per_virtual_thread(key) ? virtual_key_value(key) : libc::pthread_getspecific(key);
}

int pthread_setspecific(pthread_key_t key, const void* value) noexcept {
  return is_per_virtual_thread(key) ? set_virtual_key_value(key, value) : libc::pthread_setspecific(key, value);
}

}  // extern "C"
