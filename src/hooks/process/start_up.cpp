// What the hooks find out as the process starts, and the warnings for ways of linking that keep them from working.

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <unwind.h>

#include <atomic>
#include <span>

#include "base/errno_keeper.hpp"
#include "base/failure.hpp"
#include "base/hooks_link.hpp"
#include "base/sanitizer_check.hpp"
#include "base/terminal.hpp"
#include "hooks/caller.hpp"
#include "hooks/io/foreign_sockets.hpp"
#include "hooks/libc.hpp"

namespace bobbin::detail {
namespace {

constinit bool are_after_libc = false;

// The loaded segment that holds `code`; empty if none does.
CodeRange segment_of(const void* code) noexcept {
  struct Search {
    const void* code;
    CodeRange found;
  } search{code, {}};
  const auto search_module = [](dl_phdr_info* module, std::size_t /*size*/, void* erased) {
    Search& wanted = *static_cast<Search*>(erased);
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const CodeRange range{module->dlpi_addr + segment.p_vaddr, segment.p_memsz};
      if (segment.p_type == PT_LOAD && range.contains(wanted.code)) wanted.found = range;
    }
    return 0;
  };
  dl_iterate_phdr(search_module, &search);
  return search.found;
}

// A program that is not position-independent has a stub for each function whose address it takes.
void* definition_of(const char* name) noexcept {
  void* address = dlsym(RTLD_DEFAULT, name);
  Dl_info place{};
  void* entry = nullptr;
  dladdr1(address, &place, &entry, RTLD_DL_SYMENT);
  const bool is_stub = entry != nullptr && static_cast<const ElfW(Sym)*>(entry)->st_shndx == SHN_UNDEF;
  return is_stub ? dlsym(RTLD_NEXT, name) : address;
}

CodeRange code_of_libc() noexcept { return segment_of(dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "getpid")); }

// libc's allocator and a sanitizer's have locks of their own, which no hook sees.
CodeRange find_allocator(const CodeRange& libc_code) noexcept {
  const void* malloc_code = definition_of("malloc");
  if (has_sanitizer() || libc_code.contains(malloc_code)) return {};
  const CodeRange allocator = segment_of(malloc_code);
  if (allocator.contains(reinterpret_cast<const void*>(getauxval(AT_ENTRY)))) {
    write_to_stderr(
        {"bobbin: this program defines malloc itself, so the hooks cannot tell its calls from the allocator's, and "
         "they will pin instead of parking. Link the allocator as a shared library.\n"});
  }
  return allocator;
}

void check_link_order(const CodeRange& libc_code) noexcept {
  if (!libc_code.contains(dlsym(RTLD_DEFAULT, "pthread_cond_clockwait"))) return;
  if (!are_hooks_in_program()) {
    are_after_libc = true;
    write_to_stderr(
        {"bobbin: the hooks were loaded after libc, so no blocking call will park. Link bobbin::hooks to the program "
         "itself, not only to one of its libraries, or name libbobbin_hooks.so in LD_PRELOAD.\n"});
    return;
  }
  // The program would lock a mutex in our way, and libstdc++ would wait with it in libc's.
  panic(
      "the program does not export the hooks, so its libraries would disagree with it about every lock. Keep "
      "libbobbin_hooks.a out of --exclude-libs and out of the local names of a version script");
}

[[gnu::constructor(101)]] void start_hooks() noexcept {
  const ErrnoKeeper keeper;
  refuse_foreign_thread_sanitizer();
  libc::find_all();
  // The unwinder calls pthread_once() at the first throw, which may come under an internal lock, where none may park.
  _Unwind_Backtrace([](_Unwind_Context* /*frame*/, void* /*argument*/) { return _URC_END_OF_STACK; }, nullptr);
  const CodeRange libc_code = code_of_libc();
  check_link_order(libc_code);
  note_inherited_sockets();
  init_caller_checks(find_allocator(libc_code));
}

}  // namespace
}  // namespace bobbin::detail

extern "C" bool bobbin_hooks_check_runtime(const void* runtime) noexcept {
  static constinit std::atomic<bool> has_reported{false};
  if (runtime == &bobbin::detail::forked_child) return !bobbin::detail::are_after_libc;
  if (has_reported.exchange(true)) return false;
  bobbin::detail::write_to_stderr(
      {"bobbin: the program has a copy of bobbin of its own, which the preloaded hooks cannot see, so no blocking call "
       "will park. Link the program to the shared libbobbin, or link bobbin::hooks to it instead of preloading.\n"});
  return false;
}
