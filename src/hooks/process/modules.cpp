#include "hooks/process/modules.hpp"

#include <span>

namespace bobbin::detail {

CodeRange segment_of(const void* code) noexcept {
  struct Search {
    const void* code;
    CodeRange found;
  } search{code, {}};
  const auto look_in = [](dl_phdr_info* module, std::size_t /*size*/, void* erased) {
    Search& wanted = *static_cast<Search*>(erased);
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const CodeRange range{module->dlpi_addr + segment.p_vaddr, segment.p_memsz};
      if (segment.p_type == PT_LOAD && range.contains(wanted.code)) wanted.found = range;
    }
    return 0;
  };
  dl_iterate_phdr(look_in, &search);
  return search.found;
}

}  // namespace bobbin::detail
