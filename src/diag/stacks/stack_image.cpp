#include "diag/stacks/stack_image.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/system_call.hpp"
#include "base/thread_pointer.hpp"
#include "context/switch.hpp"
#include "stack/compacted_frames.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kSmallestPage = 4096;

constexpr std::size_t kSavedFp = offsetof(SavedRegisters, fp) / sizeof(std::uintptr_t);
constexpr std::size_t kSavedPc = offsetof(SavedRegisters, pc) / sizeof(std::uintptr_t);
constexpr std::size_t kSavedWords = sizeof(SavedRegisters) / sizeof(std::uintptr_t);

// For where a sandbox or an emulator has no process_vm_readv.
long read_through_proc(std::uintptr_t address, std::span<std::byte> into) noexcept {
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
  if (file < 0) return file;
  const long size = system_call(SYS_pread64, file, into.data(), into.size(), address);
  system_call(SYS_close, file);
  return size;
}

}  // namespace

// Every thread but the main one has its thread block above its frames, so the copy can end at the thread pointer.
void InterruptedStack::copy(const Registers& registers) noexcept {
  const std::size_t size = std::min<std::size_t>(read_thread_pointer() - registers.sp, kLargestImage);
  registers_ = registers;
  word_count_ =
      read_own_memory(registers.sp, std::as_writable_bytes(std::span(*words_)).first(size)) / sizeof registers.sp;
}

Registers registers_in(const ucontext_t& context) noexcept {
  const mcontext_t& machine = context.uc_mcontext;
#ifdef __x86_64__
  const auto value = [&](int name) { return static_cast<std::uintptr_t>(machine.gregs[name]); };
  return {.pc = value(REG_RIP), .sp = value(REG_RSP), .fp = value(REG_RBP), .is_interrupted = true};
#else
  return {.pc = machine.pc, .sp = machine.sp, .fp = machine.regs[29], .link = machine.regs[30], .is_interrupted = true};
#endif
}

std::uintptr_t without_signature(std::uintptr_t return_address) noexcept {
#ifdef __aarch64__
  // xpaclri, which works on x30 alone, and does nothing on a processor without pointer authentication.
  asm("mov x30, %0\n hint 7\n mov %0, x30" : "+r"(return_address) : : "x30");
#endif
  return return_address;
}

StackImage copy_suspended_stack(const void* saved, std::span<const std::byte> stack, const std::uintptr_t* compacted) {
  const auto address = reinterpret_cast<std::uintptr_t>(saved);
  const std::size_t offset = address - reinterpret_cast<std::uintptr_t>(stack.data());
  const std::size_t count = offset < stack.size() ? std::min(stack.size() - offset, kLargestImage) / sizeof address : 0;
  if (count < kSavedWords) return {};
  const auto* words = compacted != nullptr ? compacted : static_cast<const std::uintptr_t*>(saved);
  std::array<std::uintptr_t, kSavedWords> registers{};
  copy_frame_words(words, registers.data(), kSavedWords);
  StackImage image{
      .registers = {.pc = registers[kSavedPc], .sp = address + sizeof registers, .fp = registers[kSavedFp]},
      .words = std::vector<std::uintptr_t>(count - kSavedWords)};
  copy_frame_words(words + kSavedWords, image.words.data(), image.words.size());
  return image;
}

std::size_t read_own_memory(std::uintptr_t address, std::span<std::byte> into) noexcept {
  into = into.first(std::min(into.size(), kLargestImage));
  // The kernel promises a partial read only in whole elements, so there is one for each page.
  std::array<iovec, (kLargestImage / kSmallestPage) + 1> pages{};
  std::size_t count = 0;
  for (std::size_t done = 0; done < into.size(); ++count) {
    const std::size_t length = std::min(kSmallestPage - ((address + done) % kSmallestPage), into.size() - done);
    pages[count] = {.iov_base = reinterpret_cast<void*>(address + done), .iov_len = length};
    done += length;
  }
  const iovec local{.iov_base = into.data(), .iov_len = into.size()};
  long size = system_call(SYS_process_vm_readv, system_call(SYS_gettid), &local, 1, pages.data(), count, 0);
  if (size == -ENOSYS || size == -EPERM) size = read_through_proc(address, into);
  return static_cast<std::size_t>(std::max(size, 0L));
}

}  // namespace bobbin::detail
