// A frame that is larger than its stack and the guard together. It must hit the guard, not land in the next stack.

#include <cstddef>

#include <bobbin/vthread/scheduler.hpp>

namespace {

constexpr std::size_t kStackSize = std::size_t{256} * 1024;

[[gnu::noinline]] void write_to_the_far_end() {
  char frame[kStackSize * 7 / 4];
  char* const volatile far_end = frame;  // unless its address escapes, clang keeps only the bytes that are used
  *far_end = 1;
}

}  // namespace

int main() {
  bobbin::start_virtual_thread({.name = "neighbour", .stack_size = kStackSize}, [] {
    bobbin::start_virtual_thread({.name = "large", .stack_size = kStackSize}, write_to_the_far_end).join();
  }).join();
}
