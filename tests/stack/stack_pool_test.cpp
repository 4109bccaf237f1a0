#include "stack/stack_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>
#include <vector>

#include <gtest/gtest.h>

#include "base/clock.hpp"
#include "stack/stack_cache.hpp"
#include "support/process.hpp"
#include "support/residence.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

Stack take_from(StackPool& pool) {
  choose_context_kind();
  EXPECT_EQ(pool.reserve(1), 1U);
  return pool.take();
}

void touch(std::byte* address) { *static_cast<volatile std::byte*>(address) = std::byte{1}; }

TEST(StackClassTest, IsTheSmallestPowerOfTwoThatHoldsTheSize) {
  EXPECT_EQ(size_of(stack_class_for(1)), 16384U);
  EXPECT_EQ(size_of(stack_class_for(16384)), 16384U);
  EXPECT_EQ(size_of(stack_class_for(16385)), 32768U);
  EXPECT_EQ(size_of(stack_class_for(100'000)), 131072U);
  EXPECT_EQ(size_of(stack_class_for(kLargestStack)), std::size_t{1} << 30U);
}

TEST(StackPoolTest, StacksLieAGuardApartWithStaggeredTops) {
  StackPool& pool = StackPool::of(stack_class_for(32768));
  std::vector<Stack> taken(200);
  std::ranges::generate(taken, [&] { return take_from(pool); });
  std::vector<std::span<std::byte>> stacks(taken.size());
  std::ranges::transform(taken, stacks.begin(), &Stack::memory);
  std::ranges::sort(stacks, {}, &std::span<std::byte>::data);

  std::set<std::uintptr_t> offsets_in_page;
  const std::byte* last_top = nullptr;
  for (const std::span<std::byte> stack : stacks) {
    EXPECT_GE(stack.data() - Slab::kGuardSize, last_top);
    last_top = std::to_address(stack.end());
    offsets_in_page.insert(reinterpret_cast<std::uintptr_t>(last_top) % 4096);
    touch(&stack.front());
    touch(&stack.back());
  }
  EXPECT_GE(offsets_in_page.size(), test::is_fallback() ? 1U : 16U);
  pool.give_back(0, taken);
}

TEST(StackPoolTest, AStackThatHasItsPagesIsUsedFirst) {
  StackPool& pool = StackPool::of(stack_class_for(65536));
  std::vector<Stack> stacks(100);
  std::ranges::generate(stacks, [&] { return take_from(pool); });
  pool.give_back(0, {&stacks[7], 1});
  EXPECT_EQ(take_from(pool).memory().data(), stacks[7].memory().data());
  pool.give_back(0, stacks);
}

TEST(StackPoolTest, ABatchHasOnlyWarmStacksAndLeavesOneForEachCredit) {
  StackPool& pool = StackPool::of(stack_class_for(std::size_t{4} << 20U));  // its first slab has four slots
  std::vector<Stack> stacks(3);
  std::ranges::generate(stacks, [&] { return take_from(pool); });
  pool.give_back(0, stacks);
  std::array<Stack, 8> batch{};
  std::size_t credits = 0;
  ASSERT_EQ(pool.take_warm(credits, batch), 3U);
  pool.give_back(0, std::span(batch).first(3));

  ASSERT_EQ(pool.reserve(3), 3U);
  EXPECT_EQ(pool.take_warm(credits, batch), 1U);
  EXPECT_EQ(pool.take_warm(credits, std::span(batch).subspan(1)), 0U);
  credits = 3;
  EXPECT_EQ(pool.take_warm(credits, std::span(batch).subspan(1)), 2U);
  EXPECT_EQ(credits, 1U);
  pool.give_back(credits, std::span(batch).first(3));
}

TEST(StackPoolTest, PagesGoBackAfterTwoSecondsUnusedAndANeighboursStay) {
  StackPool& pool = StackPool::of(stack_class_for(131072));
  const Stack freed = take_from(pool);
  const Stack kept = take_from(pool);
  touch(&freed.memory().back());
  touch(&kept.memory().back());
  pool.give_back(0, {&freed, 1});

  const Deadline start = real_now() + 1h;
  EXPECT_EQ(StackPool::trim_all(start), start + 1s);
  EXPECT_TRUE(test::is_in_memory(&freed.memory().back()));
  EXPECT_EQ(StackPool::trim_all(start + 1s), start + 1s);
  EXPECT_EQ(StackPool::trim_all(start + 1s), kNever);
  EXPECT_FALSE(test::is_in_memory(&freed.memory().back()));
  EXPECT_EQ(kept.memory().back(), std::byte{1});
}

TEST(StackCacheTest, KeepsABoundedNumberAndHandsEachOutOnce) {
  constexpr StackClass kSize = stack_class_for(16384);
  choose_context_kind();
  StackCache cache;
  std::set<std::byte*> ever_seen;
  for (int round = 0; round < 3; ++round) {
    std::vector<Stack> stacks(500);
    std::set<std::byte*> in_use;
    for (Stack& stack : stacks) {
      cache.reserve(kSize);
      stack = cache.take(kSize);
      EXPECT_TRUE(in_use.insert(stack.memory().data()).second);
    }
    for (const Stack& stack : stacks) cache.give_back(kSize, stack);
    ever_seen.merge(in_use);
  }
  EXPECT_EQ(ever_seen.size(), 500U);
  cache.flush();
  EXPECT_TRUE(cache.empty());
}

// The parameter is BOBBIN_STACK_GUARD, which a process reads once.
class GuardDeathTest : public testing::TestWithParam<const char*> {
 protected:
  static void write_below_a_stack(std::size_t distance, bool after_release) {
    test::set_variable("BOBBIN_STACK_GUARD", GetParam());
    static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
    choose_context_kind();
    Slab slab(65536, 4);
    slab.ensure_guard(3);
    if (after_release) slab.release_pages(slab.all_slots());
    touch(slab.stack(3).data() - distance);
  }
};

INSTANTIATE_TEST_SUITE_P(With, GuardDeathTest, testing::Values("auto", "mprotect"));

TEST_P(GuardDeathTest, FaultsOverItsWholeWidthAlsoAfterThePagesWereReleased) {
  EXPECT_EXIT(write_below_a_stack(1, false), testing::KilledBySignal(SIGSEGV), "");
  EXPECT_EXIT(write_below_a_stack(Slab::kGuardSize, true), testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace bobbin::detail
