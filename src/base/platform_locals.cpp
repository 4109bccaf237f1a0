#include "base/platform_locals.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "base/thread_key.hpp"
#include "base/thread_pointer.hpp"

namespace bobbin::detail {
namespace {

constinit std::atomic<std::uint32_t> locals_opened{0};
constinit thread_local PlatformLocals own_locals;
constinit ThreadKey close_at_exit([](void* locals) { static_cast<PlatformLocals*>(locals)->close(); });

}  // namespace

constinit thread_local PlatformLocals* bobbin_platform_locals = nullptr;

void PlatformLocals::open() noexcept {
  number = locals_opened.fetch_add(1, std::memory_order_relaxed);
  thread_pointer = read_thread_pointer();
  std::atomic_signal_fence(std::memory_order_release);  // a handler that finds the locals reads `thread_pointer`
  bobbin_platform_locals = this;
}

void PlatformLocals::close() noexcept {
  for (Cleanup& cleanup : cleanups) {
    if (cleanup != nullptr) std::exchange(cleanup, nullptr)(*this);
  }
  bobbin_platform_locals = nullptr;
}

void PlatformLocals::at_close(Cleanup cleanup) noexcept {
  const auto is_usable = [&](Cleanup listed) { return listed == cleanup || listed == nullptr; };
  auto* const slot = std::ranges::find_if(cleanups, is_usable);
  if (slot == cleanups.end()) panic("a platform thread has more cleanups than slots");
  *slot = cleanup;
}

PlatformLocals& open_platform_locals() noexcept {
  own_locals.open();
  close_at_exit.set(&own_locals);
  return own_locals;
}

}  // namespace bobbin::detail
