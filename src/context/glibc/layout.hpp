#pragma once

#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

// glibc keeps a block of memory for each thread, around the thread pointer: its descriptor of the thread, which is what
// a pthread_t points to, and the thread-local storage (TLS) of the program and its libraries.
//
//   x86-64    | plug-ins' TLS | start-up TLS | descriptor |        AArch64    | descriptor | start-up TLS | plug-ins' |
//                                            ^ thread pointer                            ^ thread pointer
//
// The start-up TLS is that of the modules that came with the program, and glibc reserves room beside it for plug-ins.
// A plug-in that needs none of that room has its TLS on the heap, and the thread's table of modules, the DTV, leads
// there.
//
// None of this is public, so no offset is written down here. Each is read from the tables that glibc exports for
// debuggers (symbols.cpp), or found by watching what glibc does (experiments.cpp), and self_check.cpp proves them.

namespace bobbin::detail::glibc {

/// Thread blocks cannot be used with this glibc, or with something else in the process.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void expect(bool holds, const char* otherwise) {
  if (!holds) throw Unsupported(otherwise);
}

/// Relative to the thread pointer, unless a comment says otherwise.
using Offset = std::ptrdiff_t;

inline constexpr Offset kWordSize = sizeof(std::uintptr_t);

struct Range {
  Offset begin = 0;
  Offset end = 0;

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end - begin); }
  [[nodiscard]] bool contains(Offset offset) const noexcept { return offset >= begin && offset < end; }
};

template <class T = std::uintptr_t>
T& at(std::uintptr_t base, Offset offset) noexcept {
  return *reinterpret_cast<T*>(base + static_cast<std::uintptr_t>(offset));
}

inline Offset offset_of(const void* address, std::uintptr_t base) noexcept {
  return static_cast<Offset>(reinterpret_cast<std::uintptr_t>(address) - base);
}

struct Layout {
  /// The words of TLS that belong to the platform thread, and are copied from block to block at each switch: glibc's
  /// malloc cache and arena, which only a real thread's exit frees, and bobbin_platform_locals, which pads the array.
  std::array<Offset, 4> per_carrier_words{};
  bool can_write_pointer = false;  // without a system call

  std::size_t alignment = 0;
  Range block, descriptor, startup_tls, plugin_tls, libc_tls;

  // In the descriptor.
  Offset kernel_id = 0;
  Offset next = 0, previous = 0, links = 0;  // of glibc's list of threads, whose nodes are at `links`
  Offset cancel_state = 0;
  Offset exit_buffer = 0;  // where pthread_exit() stops unwinding
  Offset robust_list = 0;  // 0 if the kernel does not say
  Offset resolver = 0;
  Offset rseq = 0;  // 0 before glibc 2.35; in the TLS since 2.41

  /// Keys. A descriptor has a table of pages of values, and holds the first page itself.
  struct {
    Offset table = 0, is_used = 0;
    std::size_t pages = 0, per_page = 0;
    std::size_t value_size = 0;
    Offset value = 0, value_version = 0;  // within a value's entry
    std::uintptr_t registry = 0;          // the process's array of keys
    std::size_t key_size = 0;
    Offset destructor = 0, key_version = 0;  // within a key's entry
  } keys;

  struct {
    Offset pointer = 0;
    std::size_t entry_size = 0;
    Offset address = 0, length = 0;  // within an entry; the length is in the one before the first
    std::size_t startup_modules = 0;
    const std::size_t* first_plugin_version = nullptr;  // 0 until a plug-in with TLS has been loaded
  } dtv;

  /// The list of a thread's `thread_local` destructors.
  struct {
    Offset head = 0;
    Offset next = 0, object = 0;  // within a node
  } destructors;

  using Mallctlbymib = int(const std::size_t*, std::size_t, void*, std::size_t*, void*, std::size_t);

  /// See jemalloc.hpp. The rest is valid only if `key_value` is not 0.
  struct {
    Offset key_value = 0;  // in the descriptor; the value is null unless the block has a cache
    Range tls;
    const void* module = nullptr;  // where the library is loaded
    void (*destructor)(void*) = nullptr;
    Offset allocated_bytes = 0;  // the thread's count of them
    Mallctlbymib* mallctlbymib = nullptr;
    std::array<std::size_t, 2> arena_count_mib{};  // "arenas.narenas", as that function takes it
    unsigned own_arenas = 0;                       // any more are the program's
  } jemalloc;

  void* (*allocate_tls)(void* thread_pointer) = nullptr;
  void (*deallocate_tls)(void* thread_pointer, bool frees_block) = nullptr;
  void (*call_tls_destructors)() = nullptr;

  /// glibc's own. A profiler's wrapper would run code on the new thread, and so change the block before it is copied.
  decltype(&pthread_create) create_thread = nullptr;
};

/// Written once, before the first block is made.
inline constinit Layout layout;

/// Reads the offsets that glibc exports for debuggers. It takes the loader's lock. Throws Unsupported.
[[nodiscard]] Layout read_published_layout();

}  // namespace bobbin::detail::glibc
