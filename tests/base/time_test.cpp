#include <chrono>
#include <cstdint>
#include <limits>

#include <gtest/gtest.h>

#include <bobbin/base/time.hpp>

namespace bobbin {
namespace {

using namespace std::chrono_literals;
using RealSeconds = std::chrono::duration<double>;

std::int64_t count_of(Duration length) { return length.nanoseconds().count(); }

TEST(DurationTest, KeepsWhatFitsExactly) {
  EXPECT_EQ(count_of({}), 0);
  EXPECT_EQ(count_of(3ms), 3'000'000);
  EXPECT_EQ(count_of(std::chrono::duration<std::uint8_t>(255)), 255'000'000'000);
  EXPECT_EQ(count_of(9'223'372'036s), 9'223'372'036'000'000'000);
}

TEST(DurationTest, RoundsFractionsToTheNearestNanosecond) {
  EXPECT_EQ(count_of(RealSeconds(0.3)), 300'000'000);
  EXPECT_EQ(count_of(std::chrono::duration<int, std::ratio<1, 3>>(2)), 666'666'667);
  EXPECT_EQ(count_of(std::chrono::duration<std::int64_t, std::pico>(1'499)), 1);
}

TEST(DurationTest, TooLargeMeansForEver) {
  for (const Duration length :
       {Duration(9'223'372'037s), Duration(std::chrono::hours::max()), Duration(RealSeconds(1e10)),
        Duration(std::chrono::duration<std::uint64_t, std::nano>::max()),
        Duration(RealSeconds(std::numeric_limits<double>::infinity()))}) {
    EXPECT_EQ(count_of(length), count_of(Duration::forever()));
  }
}

TEST(DurationTest, NegativeOrNotANumberCountsAsZero) {
  EXPECT_EQ(count_of(-1ns), 0);
  EXPECT_EQ(count_of(std::chrono::hours::min()), 0);
  EXPECT_EQ(count_of(RealSeconds(-1e300)), 0);
  EXPECT_EQ(count_of(RealSeconds(std::numeric_limits<double>::quiet_NaN())), 0);
}

TEST(DeadlineTest, NeverOverflows) {
  EXPECT_EQ(deadline_after(2s, Deadline(1s)), Deadline(3s));
  EXPECT_EQ(deadline_after(1ns, kNever - 2ns), kNever - 1ns);
  EXPECT_EQ(deadline_after(3ns, kNever - 2ns), kNever);
  EXPECT_EQ(deadline_after(Duration::forever(), Deadline(-1s)), kNever);
  EXPECT_EQ(deadline_after(std::chrono::nanoseconds::max() - 1ns), kNever);
}

TEST(DeadlineTest, GoesByTheSteadyClock) {
  const Deadline before = std::chrono::steady_clock::now();
  const Deadline deadline = deadline_after(1h);
  EXPECT_GE(deadline, before + 1h);
  EXPECT_LE(deadline, std::chrono::steady_clock::now() + 1h);
}

}  // namespace
}  // namespace bobbin
