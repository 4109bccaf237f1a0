#include "pool/seat_set.hpp"

#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

TEST(SeatSetTest, AsksOnlyAboutMembersInTheRangeAndStopsAtAYes) {
  detail::SeatSet seats(258);
  for (const std::size_t seat : {0, 5, 63, 64, 200, 257}) seats.insert(seat);
  seats.erase(5);
  const auto asked = [&](std::size_t first, std::size_t end, std::size_t wanted = kUnbounded) {
    std::vector<std::size_t> seen;
    const bool found = seats.any_of(first, end, [&](std::size_t seat) { return seen.emplace_back(seat) == wanted; });
    EXPECT_EQ(found, wanted != kUnbounded);
    return seen;
  };
  EXPECT_THAT(asked(0, 258), ElementsAre(0, 63, 64, 200, 257));
  EXPECT_THAT(asked(1, 200), ElementsAre(63, 64));
  EXPECT_THAT(asked(64, 258, 200), ElementsAre(64, 200));
  EXPECT_THAT(asked(65, 65), IsEmpty());
}

}  // namespace
}  // namespace bobbin::test
