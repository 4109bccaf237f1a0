#include "base/index_set.hpp"

#include <vector>

#include <gmock/gmock.h>

#include <bobbin/base/limits.hpp>

namespace bobbin::test {
namespace {

TEST(IndexSetTest, VisitsOnlyMembersInTheRangeAndStopsAtAMatch) {
  detail::IndexSet indices(258);
  for (const std::size_t index : {0, 5, 63, 64, 200, 257}) indices.insert(index);
  indices.erase(5);
  const auto asked = [&](std::size_t first, std::size_t end, std::size_t wanted = kUnbounded) {
    std::vector<std::size_t> seen;
    const bool found =
        indices.any_of(first, end, [&](std::size_t index) { return seen.emplace_back(index) == wanted; });
    EXPECT_EQ(found, wanted != kUnbounded);
    return seen;
  };
  EXPECT_THAT(asked(0, 258), testing::ElementsAre(0, 63, 64, 200, 257));
  EXPECT_THAT(asked(1, 200), testing::ElementsAre(63, 64));
  EXPECT_THAT(asked(64, 258, 200), testing::ElementsAre(64, 200));
  EXPECT_THAT(asked(65, 65), testing::IsEmpty());
  EXPECT_TRUE(indices.contains(64));
  EXPECT_FALSE(indices.contains(5));
  std::vector<std::size_t> visited;
  indices.for_each(257, [&](std::size_t index) { visited.push_back(index); });
  EXPECT_THAT(visited, testing::ElementsAre(0, 63, 64, 200));
}

}  // namespace
}  // namespace bobbin::test
