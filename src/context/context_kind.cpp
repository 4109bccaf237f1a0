#include "context/context_kind.hpp"

#include <link.h>

#include <atomic>
#include <memory>
#include <span>
#include <stdexcept>

#include <bobbin/base/detail/lock.hpp>

#include "base/errno_keeper.hpp"
#include "base/fork_guard.hpp"
#include "base/hooks_link.hpp"
#include "base/platform.hpp"
#include "base/sanitizer_check.hpp"
#include "base/settings.hpp"
#include "base/valgrind.hpp"
#include "context/glibc/thread_block.hpp"
#include "context/imports.hpp"

// Null unless the program has that sanitizer, whether or not bobbin was built with it.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-redundant-declaration)
extern "C" [[gnu::weak]] void __asan_init();
extern "C" [[gnu::weak]] void __hwasan_init();
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __msan_init();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-redundant-declaration)

namespace bobbin::detail {
namespace {

constinit Lock choice_lock;
constinit std::atomic<const ContextChoice*> choice{nullptr};  // never destroyed

constinit std::size_t headroom = 0;

// glibc carves a thread's block out of the stack that it is given. It and TSan each demand up to 128 KiB besides.
std::size_t headroom_of_pthread() noexcept {
  std::size_t size = std::size_t{160} * 1024;
  const auto add_tls = [](dl_phdr_info* module, std::size_t /*size*/, void* sum) {
    for (const ElfW(Phdr) & part : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (part.p_type == PT_TLS) *static_cast<std::size_t*>(sum) += part.p_memsz + part.p_align;
    }
    return 0;
  };
  dl_iterate_phdr(add_tls, &size);
  return size;
}

bool has_any_sanitizer() noexcept {
  return kSanitized || __asan_init != nullptr || __hwasan_init != nullptr || __lsan_disable != nullptr ||
         __msan_init != nullptr;
}

// The kernel looks up the owner of a priority-inheriting mutex by its thread id, and does not know a switched thread's
// id, so a waiter would sleep for ever. The hooks avoid that by passing the carrier's id.
void expect_no_priority_inheritance() {
  if (bobbin_hooks_check_runtime != nullptr && bobbin_hooks_check_runtime(&forked_child)) return;
  if (const std::optional<std::string> user = find_importer_of("pthread_mutexattr_setprotocol")) {
    throw glibc::Unsupported(*user + " can make priority-inheriting mutexes, and bobbin::hooks is not linked");
  }
}

// Sanitizers and valgrind keep state for each kernel thread, which a switch would confuse. valgrind can still run a
// switched program and count its instructions, so BOBBIN_CONTEXT may override that check.
glibc::Layout read_layout_if_allowed(ContextSetting setting) {
  glibc::expect(setting != ContextSetting::kPthread, "BOBBIN_CONTEXT says so");
  glibc::expect(!has_any_sanitizer(), "the program has a sanitizer");
  glibc::expect(setting == ContextSetting::kSwitched || !is_under_valgrind(), "the program runs under valgrind");
  if (setting != ContextSetting::kSwitched) expect_no_priority_inheritance();
  return glibc::read_layout();
}

}  // namespace

void choose_context_kind() {
  if (context_choice() != nullptr) return;
  const ErrnoKeeper keeper;
  refuse_foreign_thread_sanitizer();
  throw_if_forked_child();
  const ContextSetting setting = context_setting();
  auto made = std::make_unique<ContextChoice>();
  const auto fall_back = [&](const glibc::Unsupported& obstacle) {
    if (setting == ContextSetting::kSwitched) {
      throw std::invalid_argument(std::string("BOBBIN_CONTEXT is \"switched\", but ") + obstacle.what());
    }
    *made = {.kind = ContextKind::kPthread, .reason = obstacle.what()};
  };
  glibc::Layout found_layout;
  try {
    found_layout = read_layout_if_allowed(setting);
  } catch (const glibc::Unsupported& obstacle) {
    fall_back(obstacle);
  }
  const std::size_t pthreads_headroom = headroom_of_pthread();
  const LockGuard guard(choice_lock);
  if (context_choice() != nullptr) return;
  watch_for_forks();
  try {
    if (made->kind == ContextKind::kSwitched) glibc::prepare_thread_blocks(found_layout);
  } catch (const glibc::Unsupported& obstacle) {
    fall_back(obstacle);
  }
  uses_pthread_contexts = made->kind == ContextKind::kPthread;
  headroom = uses_pthread_contexts ? pthreads_headroom : glibc::ThreadBlock::size();
  choice.store(made.release(), std::memory_order_release);
}

std::size_t context_headroom() noexcept { return headroom; }

const ContextChoice* context_choice() noexcept { return choice.load(std::memory_order_acquire); }

}  // namespace bobbin::detail
