#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <bobbin/base/detail/block_cache.hpp>

#include "base/platform.hpp"

namespace bobbin::detail {
namespace {

std::vector<void*> allocate_filled(std::size_t count, std::size_t size) {
  std::vector<void*> blocks(count);
  for (std::size_t i = 0; i < count; ++i) blocks[i] = std::memset(allocate_block(size), static_cast<int>(i), size);
  return blocks;
}

// Returns how many had been overwritten.
std::size_t check_and_free(const std::vector<void*>& blocks, std::size_t size) {
  std::size_t damaged = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto* bytes = static_cast<const unsigned char*>(blocks[i]);
    if (std::count(bytes, bytes + size, static_cast<unsigned char>(i)) != static_cast<std::ptrdiff_t>(size)) ++damaged;
    free_block(blocks[i], size);
  }
  return damaged;
}

TEST(BlockCacheTest, BlocksOfEverySizeAreAlignedAndApart) {
  for (std::size_t size = 0; size <= 600; ++size) {
    const std::vector<void*> blocks = allocate_filled(4, size);
    for (void* block : blocks) EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignof(std::max_align_t), 0);
    EXPECT_EQ(check_and_free(blocks, size), 0) << "size " << size;
  }
}

TEST(BlockCacheTest, BlocksSurviveTheThreadsThatTradeThem) {
  // More than the depot holds, and no whole number of magazines.
  constexpr std::size_t kCount = 3001;
  constexpr std::size_t kSize = 72;
  std::vector<std::vector<void*>> batches(4);
  for (int round = 0; round < 5; ++round) {
    std::vector<std::jthread> threads;
    threads.reserve(batches.size());
    for (std::vector<void*>& batch : batches) {
      threads.emplace_back([&batch] {
        EXPECT_EQ(check_and_free(batch, kSize), 0);
        batch = allocate_filled(kCount, kSize);
      });
    }
  }
  std::set<void*> distinct;
  for (const std::vector<void*>& batch : batches) {
    distinct.insert(batch.begin(), batch.end());
    EXPECT_EQ(check_and_free(batch, kSize), 0);
  }
  EXPECT_EQ(distinct.size(), batches.size() * kCount);
}

TEST(BlockCacheTest, AnOverAlignedClassKeepsItsAlignment) {
  struct alignas(256) Wide : BlockAllocated {};
  std::vector<std::unique_ptr<Wide>> objects(8);
  for (auto& object : objects) {
    object = std::make_unique<Wide>();
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(object.get()) % 256, 0);
  }
}

TEST(BlockCacheTest, RunningOutNamesTheLimits) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer's malloc aborts instead of failing";
  EXPECT_THAT([] { return allocate_block(std::size_t{1} << 60U); },
              testing::ThrowsMessage<std::bad_alloc>(testing::HasSubstr("RLIMIT_AS (ulimit -v)")));
}

}  // namespace
}  // namespace bobbin::detail
