#include "context/imports.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <span>
#include <string_view>

namespace bobbin::detail {
namespace {

// The names that the module defines or imports, its own among them, each between two null characters.
struct Names {
  std::string_view all;
  std::string_view own;
};

bool is_loaded(const dl_phdr_info& module, ElfW(Addr) address) noexcept {
  return std::ranges::any_of(std::span(module.dlpi_phdr, module.dlpi_phnum), [&](const ElfW(Phdr) & part) {
    return part.p_type == PT_LOAD && address - (module.dlpi_addr + part.p_vaddr) < part.p_memsz;
  });
}

Names names_in(const dl_phdr_info& module) noexcept {
  ElfW(Addr) table = 0;
  std::size_t size = 0;
  std::size_t own = 0;
  for (const ElfW(Phdr) & part : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (part.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(module.dlpi_addr + part.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) table = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
      if (entry->d_tag == DT_SONAME) own = entry->d_un.d_val;
    }
  }
  // The loader relocates the address only if the section is writable, which the vDSO's is not.
  if (table == 0) return {};
  if (!is_loaded(module, table)) table += module.dlpi_addr;
  if (!is_loaded(module, table)) return {};
  const auto* text = reinterpret_cast<const char*>(table);
  return {.all = {text, size}, .own = text + own};
}

}  // namespace

std::optional<std::string> find_importer_of(const std::string& name) {
  struct Search {
    std::string_view name;
    std::array<char, PATH_MAX> file{};  // a copy, since the module may be closed once the search ends
  } search{.name = {name.c_str(), name.size() + 1}};
  const auto check_module = [](dl_phdr_info* module, std::size_t /*size*/, void* argument) {
    Search& wanted = *static_cast<Search*>(argument);
    const Names names = names_in(*module);
    if (names.all.empty() || names.own.starts_with("libc.so")) return 0;
    if (memmem(names.all.data(), names.all.size(), wanted.name.data(), wanted.name.size()) == nullptr) return 0;
    std::string_view(module->dlpi_name).copy(wanted.file.data(), wanted.file.size() - 1);
    return 1;
  };
  if (dl_iterate_phdr(check_module, &search) == 0) return std::nullopt;
  return search.file.front() != '\0' ? search.file.data() : "the program";
}

}  // namespace bobbin::detail
