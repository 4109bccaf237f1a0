// Virtual and platform threads allocate from one arena, while the runtime allocates for them and an observer for
// itself.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include <bobbin/park/sleep.hpp>
#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/scheduler.hpp>

extern "C" int mallctl(const char* name, void* old, std::size_t* old_size, void* wanted, std::size_t wanted_size);

int main() {
  const char* version = nullptr;
  std::size_t size = sizeof version;
  if (mallctl("version", static_cast<void*>(&version), &size, nullptr, 0) != 0) return EXIT_FAILURE;

  constexpr int kThreads = 200;
  std::atomic<int> sound{0};
  const auto allocate = [&](char mark) {
    bool is_sound = true;
    for (std::size_t round = 0; round < 100; ++round) {
      const std::vector<std::string> texts(8, std::string(32 + (round * round), mark));
      if (round % 10 == 0) bobbin::this_thread::yield();
      for (const std::string& text : texts) is_sound &= text.front() == mark && text.back() == mark;
    }
    sound += is_sound ? 1 : 0;
  };
  {
    const bobbin::EventSubscription observer([&](const bobbin::Event& event) { std::puts(event.reason.c_str()); });
    bobbin::Scheduler scheduler({.carriers = 4});
    std::vector<bobbin::VirtualThread> threads(kThreads - 2);
    const std::jthread first(allocate, 'a');
    const std::jthread second(allocate, 'b');
    char mark = 0;
    for (auto& thread : threads) thread = scheduler.start([&, own = ++mark] { allocate(own); });
  }
  if (sound != kThreads) return EXIT_FAILURE;
  std::puts("finished");
}
