#include <map>
#include <random>

#include "support/seed.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

// Each step rebinds some of the keys, in any order, and hands on to the next step.
TEST(RebindingTest, KeepsExactlyTheValuesThatCanBeSeen) {
  constexpr std::size_t kKeys = 5;
  std::mt19937_64 random(announced_seed());
  const std::array<ScopedValue<std::shared_ptr<int>>, kKeys> keys{};
  std::map<std::size_t, std::weak_ptr<int>> visible;
  std::vector<std::weak_ptr<int>> hidden;
  ManualExecutor queue;
  int steps = 0;

  std::function<void()> step;
  const std::function<void(std::size_t)> rebind = [&](std::size_t count) {
    if (count == 0) {
      queue.executor.execute(step);
      return;
    }
    const std::size_t key = random() % kKeys;
    auto value = std::make_shared<int>();
    hidden.push_back(std::exchange(visible[key], value));
    keys.at(key).where(std::move(value), [&] { rebind(count - 1); });
  };
  step = [&] {
    for (const std::weak_ptr<int>& value : std::exchange(hidden, {})) ASSERT_TRUE(value.expired());
    for (std::size_t key = 0; key < kKeys; ++key) {
      ASSERT_EQ(keys.at(key).is_bound(), visible.contains(key));
      ASSERT_TRUE(!visible.contains(key) || keys.at(key).get() == visible[key].lock());
    }
    if (++steps < 2000) rebind(random() % 4);
  };
  rebind(1);
  queue.run_all();
  EXPECT_EQ(steps, 2000);
  for (const auto& [key, value] : visible) EXPECT_TRUE(value.expired());
}

TEST(RebindingTest, TheOuterValuesComeBack) {
  const ScopedValue<int> outer;
  const ScopedValue<int> inner;
  outer.where(1, [&] {
    inner.where(2, [&] {
      outer.where(3, [&] { EXPECT_EQ(std::pair(outer.get(), inner.get()), std::pair(3, 2)); });
      EXPECT_EQ(std::pair(outer.get(), inner.get()), std::pair(1, 2));
    });
  });
}

}  // namespace
}  // namespace bobbin::test
