// What the workloads of virtual threads share.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include <bobbin/park/sleep.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "harness/harness.hpp"

namespace bench {

/// Runs `body(i)` on `count` threads.
void start_and_join(int count, const auto& body) {
  std::vector<bobbin::VirtualThread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.push_back(bobbin::start_virtual_thread([&body, i] { body(i); }));
  for (bobbin::VirtualThread& thread : threads) thread.join();
}

template <Checksum (*run)()>
void on_virtual_thread() {
  start_and_join(2, [](int) { bobbin::this_thread::sleep_for(std::chrono::milliseconds(100)); });
  answer_runs([] {
    Checksum checksum = 0;
    bobbin::start_virtual_thread([&] { checksum = run(); }).join();
    return checksum;
  });
}

/// Two threads pass a number there and back. Returns how often they did.
Checksum ping_pong(int round_trips);

/// A chain of multiplications, which takes the same time in every language: about a nanosecond a step.
class Computation {
 public:
  void advance(int steps) {
    std::uint64_t product = product_;
    for (int step = 0; step < steps; ++step) {
      product *= 6'364'136'223'846'793'005;
      asm volatile("" : "+r"(product));  // Or the compiler may merge steps.
    }
    product_ = product;
  }

  [[nodiscard]] Checksum checksum() const { return static_cast<Checksum>(product_ >> 32); }

 private:
  std::uint64_t product_ = 1;
};

}  // namespace bench
