#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>

namespace bobbin::test {

/// A random seed, which it prints. BOBBIN_TEST_SEED fixes it.
inline std::uint64_t announced_seed() {
  const char* fixed = std::getenv("BOBBIN_TEST_SEED");  // NOLINT(concurrency-mt-unsafe): nobody sets it
  const std::uint64_t seed = fixed != nullptr ? std::stoull(fixed) : std::random_device()();
  std::cout << "BOBBIN_TEST_SEED=" << seed << '\n' << std::flush;
  return seed;
}

}  // namespace bobbin::test
