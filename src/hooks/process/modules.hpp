#pragma once

#include <link.h>
#include <sys/auxv.h>

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
// The linker's name for the ELF header of the program or library that the hooks are part of.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

extern "C" [[gnu::weak]] void* __interceptor_malloc(std::size_t size);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace bobbin::detail {

[[gnu::always_inline]] inline bool has_sanitizer() noexcept { return __interceptor_malloc != nullptr; }

/// The code of a program or a library.
struct CodeRange {
  std::uintptr_t start = 0;
  std::uintptr_t size = 0;

  [[nodiscard]] bool contains(const void* code) const noexcept {
    return reinterpret_cast<std::uintptr_t>(code) - start < size;
  }
};

[[gnu::always_inline]] inline bool are_hooks_in_program() noexcept {
  return reinterpret_cast<std::uintptr_t>(&__ehdr_start) + __ehdr_start.e_phoff == getauxval(AT_PHDR);
}

}  // namespace bobbin::detail
