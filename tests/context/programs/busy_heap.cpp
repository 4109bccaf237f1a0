// A correct program, for running under other allocators and under valgrind. Waves of threads allocate, throw, park, and
// free each other's memory. Exits with 0 if each found its own data intact.

#include <atomic>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <bobbin/bobbin.hpp>

namespace {

constexpr std::size_t kWaves = 6;
constexpr std::size_t kThreads = 50;

std::atomic<std::size_t> intact = 0;
thread_local std::string own_text;

void exchange_texts(std::size_t self, bobbin::BlockingQueue<std::string>& queue) {
  const std::string text(20 + (self * 37), static_cast<char>('a' + (self % 26)));
  own_text += text;
  queue.put(text);
  try {
    throw std::runtime_error(text);
  } catch (const std::runtime_error& error) {
    bobbin::this_thread::sleep_for(std::chrono::microseconds(200));
    const std::string taken = queue.take().value();
    if (error.what() == text && own_text == text && taken.find_first_not_of(taken.front()) == std::string::npos)
      ++intact;
  }
}

}  // namespace

int main() {
  bobbin::Scheduler scheduler({.carriers = 3});
  bobbin::BlockingQueue<std::string> queue;
  for (std::size_t wave = 0; wave < kWaves; ++wave) {
    std::vector<bobbin::VirtualThread> threads(kThreads);
    for (std::size_t self = 0; self < kThreads; ++self)
      threads[self] = scheduler.start([&, self] { exchange_texts(self, queue); });
    for (bobbin::VirtualThread& thread : threads) thread.join();
  }
  std::cout << intact << " intact\n";
  return intact == kWaves * kThreads ? 0 : 1;
}
