#include "diag/stacks/modules.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string_view>

#include <fmt/format.h>

#include "base/system_call.hpp"

namespace bobbin::detail {
namespace {

bool is_own_program(std::string_view path) noexcept {
  std::array<char, PATH_MAX> own{};
  const long size = system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", own.data(), own.size());
  return size > 0 && path == std::string_view(own.data(), static_cast<std::size_t>(size));
}

// libdw's own callback would leak descriptors to child processes, and miss an executable that has been replaced on
// disk.
int open_module(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, char** file_name, Elf** elf) {
  if (*name != '/') return dwfl_linux_proc_find_elf(module, data, name, base, file_name, elf);  // the vDSO
  const char* path = is_own_program(name) ? "/proc/self/exe" : name;
  const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return -1;
  *file_name = strdup(name);
  return static_cast<int>(file);
}

constexpr Dwfl_Callbacks kModuleCallbacks{.find_elf = open_module,
                                          .find_debuginfo = dwfl_build_id_find_debuginfo,
                                          .section_address = nullptr,
                                          .debuginfo_path = nullptr};

}  // namespace

Modules::Modules() : session_(dwfl_begin(&kModuleCallbacks), dwfl_end) {
  if (session_ == nullptr) throw std::bad_alloc();
  // libdw begins with /proc's auxv, which is closed to a process that is not dumpable.
  if (dwfl_linux_proc_report(session_.get(), static_cast<pid_t>(system_call(SYS_gettid))) != 0) {
    if (std::FILE* maps = std::fopen("/proc/thread-self/maps", "re")) {
      dwfl_linux_proc_maps_report(session_.get(), maps);
      static_cast<void>(std::fclose(maps));
    }
  }
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

Dwfl_Module* Modules::at(std::uintptr_t address) const noexcept {
  Dwfl_Module* module = dwfl_addrmodule(session_.get(), address);
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  dwfl_module_info(module, nullptr, &start, &end, nullptr, nullptr, nullptr, nullptr);
  return address >= start && address < end ? module : nullptr;
}

Modules::Symbol Modules::symbol_at(std::uintptr_t address) const noexcept {
  Dwfl_Module* module = at(address);
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name =
      module != nullptr ? dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr) : nullptr;
  return name != nullptr ? Symbol{.name = name, .start = address - offset} : Symbol();
}

std::string Modules::place_of(std::uintptr_t address) const {
  Dwarf_Addr start = 0;
  const char* name = dwfl_module_info(at(address), nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (name == nullptr) return fmt::format("{:#x}", address);
  const std::string_view path = name;
  return fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), address - start);
}

}  // namespace bobbin::detail
