// glibc exports a description of its structures for libthread_db, by which debuggers read them. Each field has three
// numbers: the size of an element in bits, the number of elements, and the offset.

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <string>
#include <string_view>
#include <vector>

#include "base/platform_locals.hpp"
#include "base/thread_pointer.hpp"
#include "context/glibc/layout.hpp"

namespace bobbin::detail::glibc {
namespace {

template <class T>
T* symbol(const std::string& name) {
  void* address = dlsym(RTLD_DEFAULT, name.c_str());
  if (address == nullptr) throw Unsupported("the C library has no " + name);
  return reinterpret_cast<T*>(address);
}

struct Field {
  std::size_t size;
  Offset offset;
};

Field field(const std::string& name) {
  const auto* numbers = symbol<const std::uint32_t>("_thread_db_" + name);
  return {.size = numbers[0] / CHAR_BIT, .offset = numbers[2]};
}

Offset field_of_size(const std::string& name, std::size_t size = sizeof(void*)) {
  if (field(name).size != size) throw Unsupported("glibc's " + name + " has another size than expected");
  return field(name).offset;
}

std::size_t size_of_struct(const std::string& name) {
  return *symbol<const std::uint32_t>("_thread_db_sizeof_" + name);
}

void read_block(Layout& found, std::uintptr_t own) {
  std::size_t static_size = 0;
  symbol<void(std::size_t*, std::size_t*)>("_dl_get_tls_static_info")(&static_size, &found.alignment);
  const auto start = static_cast<Offset>(pthread_self() - own);
  const auto size = static_cast<Offset>(size_of_struct("pthread"));
  found.dtv.pointer = start + field_of_size("pthread_dtvp");
#ifdef __x86_64__
  found.descriptor = {start, start + size};
  found.block = {found.descriptor.end - static_cast<Offset>(static_size), found.descriptor.end};
#else
  found.descriptor = {start, 2 * sizeof(void*)};  // by the ABI, two words after the thread pointer are not TLS
  found.block = {start, static_cast<Offset>(static_size)};
  expect(start + size <= 0, "glibc's descriptor does not lie below the thread pointer");
#endif
  found.kernel_id = start + field_of_size("pthread_tid", sizeof(pid_t));
  found.cancel_state = start + field_of_size("pthread_cancelhandling", sizeof(int));
  found.links = start + field("pthread_list").offset;
  found.next = found.links + field_of_size("list_t_next");
  found.previous = found.links + field_of_size("list_t_prev");
  if (const void* rseq = dlsym(RTLD_DEFAULT, "__rseq_offset")) found.rseq = *static_cast<const Offset*>(rseq);
  expect(found.block.contains(found.rseq), "glibc's area for rseq lies outside the thread's block");
}

void read_keys(Layout& found) {
  const Field table = field("pthread_specific");
  found.keys.table = found.descriptor.begin + table.offset;
  found.keys.is_used = found.keys.table + static_cast<Offset>(table.size);  // not published: the self-check tests it
  found.keys.pages = table.size / sizeof(void*);
  found.keys.value_size = size_of_struct("pthread_key_data");
  found.keys.per_page = size_of_struct("pthread_key_data_level2") / found.keys.value_size;
  found.keys.value = field_of_size("pthread_key_data_data");
  found.keys.value_version = field_of_size("pthread_key_data_seq");
  found.keys.registry = reinterpret_cast<std::uintptr_t>(symbol<void>("__pthread_keys"));
  found.keys.key_size = size_of_struct("pthread_key_struct");
  found.keys.destructor = field_of_size("pthread_key_struct_destr");
  found.keys.key_version = field_of_size("pthread_key_struct_seq");
}

struct ModuleTls {
  std::size_t number;
  Range range;
  const void* address;
  bool is_jemalloc;
};

std::vector<ModuleTls> list_modules(std::uintptr_t own) {
  struct Search {
    std::uintptr_t own;
    std::vector<ModuleTls> modules;
    bool is_complete = true;
  } search{own, {}};
  const auto add_module = [](dl_phdr_info* module, std::size_t /*size*/, void* erased) {
    Search& state = *static_cast<Search*>(erased);
    const auto* end = module->dlpi_phdr + module->dlpi_phnum;
    const auto* tls = std::find_if(module->dlpi_phdr, end, [](const auto& part) { return part.p_type == PT_TLS; });
    if (tls == end || module->dlpi_tls_data == nullptr) return 0;
    const Offset start = offset_of(module->dlpi_tls_data, state.own);
    const std::string_view file = module->dlpi_name;
    const bool is_jemalloc = file.substr(file.rfind('/') + 1).starts_with("libjemalloc.so");
    try {
      state.modules.push_back({module->dlpi_tls_modid,
                               {start, start + static_cast<Offset>(tls->p_memsz)},
                               reinterpret_cast<const void*>(module->dlpi_addr),
                               is_jemalloc});
    } catch (const std::bad_alloc&) {
      state.is_complete = false;
    }
    return 0;
  };
  dl_iterate_phdr(add_module, &search);
  if (!search.is_complete) throw std::bad_alloc();
  return std::move(search.modules);
}

// For each module with TLS, the loader records a version: the number of the dlopen() or dlclose() that last changed its
// entry. Start-up modules have libc's version or an older one, and the unused entries after them have 0.
void count_startup_modules(Layout& found, std::size_t libc_number) {
  const auto loader = *symbol<const std::uintptr_t>("__nptl_rtld_global");
  const std::uintptr_t list = at(loader, field_of_size("rtld_global__dl_tls_dtv_slotinfo_list"));
  const std::size_t length = at(list, field_of_size("dtv_slotinfo_list_len"));
  const Field slots = field("dtv_slotinfo_list_slotinfo");
  const Offset version = field_of_size("dtv_slotinfo_gen");
  const Offset module = field_of_size("dtv_slotinfo_map");
  const auto in_slot = [&](std::size_t number, Offset part) -> const std::size_t& {
    expect(number < length, "glibc's list of modules with TLS has no free place");
    return at<const std::size_t>(list + (number * slots.size), slots.offset + part);
  };
  std::size_t last = libc_number;
  while (in_slot(last + 1, module) != 0 && in_slot(last + 1, version) <= in_slot(libc_number, version)) ++last;
  found.dtv.startup_modules = last;
  found.dtv.first_plugin_version = &in_slot(last + 1, version);
}

void read_tls(Layout& found, std::uintptr_t own) {
  const std::vector<ModuleTls> modules = list_modules(own);
  const auto has_errno = [&](const ModuleTls& module) { return module.range.contains(offset_of(&errno, own)); };
  const auto libc = std::ranges::find_if(modules, has_errno);
  expect(libc != modules.end(), "errno is in no module's thread-local storage");
  found.libc_tls = libc->range;
  count_startup_modules(found, libc->number);
  Range used = found.descriptor;
  for (const auto& [number, range, address, is_jemalloc] : modules) {
    if (number > found.dtv.startup_modules) continue;
    used = {std::min(used.begin, range.begin), std::max(used.end, range.end)};
    if (is_jemalloc) found.jemalloc = {.tls = range, .module = address};
  }
  expect(used.begin >= found.block.begin && used.end <= found.block.end,
         "a library's TLS is outside the thread's block");
#ifdef __x86_64__
  found.startup_tls = {used.begin, found.descriptor.begin};
  found.plugin_tls = {found.block.begin, used.begin};
#else
  found.startup_tls = {found.descriptor.end, used.end};
  found.plugin_tls = {used.end, found.block.end};
#endif
  found.dtv.entry_size = field("dtv_dtv").size;
  found.dtv.address = field_of_size("dtv_t_pointer_val");
  found.dtv.length = field_of_size("dtv_t_counter");
}

bool can_write_thread_pointer() noexcept {
#ifdef __x86_64__
  constexpr unsigned long kHasFsGsBase = 2;  // Linux says so since 5.9
  return (getauxval(AT_HWCAP2) & kHasFsGsBase) != 0;
#else
  return true;
#endif
}

}  // namespace

Layout read_published_layout() {
  const std::uintptr_t own = read_thread_pointer();
  Layout found;
  found.per_carrier_words.fill(offset_of(static_cast<const void*>(&bobbin_platform_locals), own));
  found.can_write_pointer = can_write_thread_pointer();
  found.allocate_tls = symbol<void*(void*)>("_dl_allocate_tls");
  found.deallocate_tls = symbol<void(void*, bool)>("_dl_deallocate_tls");
  found.call_tls_destructors = symbol<void()>("__call_tls_dtors");
  void* libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  expect(libc != nullptr, "the C library is not glibc's shared one");
  found.create_thread = reinterpret_cast<decltype(&pthread_create)>(dlsym(libc, "pthread_create"));
  read_block(found, own);
  read_keys(found);
  read_tls(found, own);
  return found;
}

}  // namespace bobbin::detail::glibc
