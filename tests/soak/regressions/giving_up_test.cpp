// The soak's own last words.

#include <cstdlib>
#include <iostream>
#include <streambuf>

#include <gtest/gtest.h>

#include "soak/faults/weather.hpp"
#include "soak/report.hpp"

namespace bobbin::soak {
namespace {

// Stands for a round that sets its weather while the report is being written.
class StormOnOutput : public std::streambuf {
  int_type overflow(int_type character) override {
    set_weather(kAnyWeather);
    return character;
  }
};

void give_up_as_a_round_begins() {
  StormOnOutput storm;
  std::cout.rdbuf(&storm);
  give_up(Finding::kWrongOutcome, "a test", "a reason");
}

TEST(GivingUp, LeavesADumpThoughARoundBegins) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(give_up_as_a_round_begins(), testing::ExitedWithCode(EXIT_FAILURE), "platform thread");
}

}  // namespace
}  // namespace bobbin::soak
