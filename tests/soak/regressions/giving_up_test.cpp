// The report that the soak prints when a check fails.

#include <cstdlib>
#include <iostream>
#include <streambuf>

#include <gtest/gtest.h>

#include "soak/faults/injector.hpp"
#include "soak/report.hpp"

namespace bobbin::soak {
namespace {

// Acts like a round that turns on faults while the report is being written.
class FaultsOnOutput : public std::streambuf {
  int_type overflow(int_type character) override {
    set_fault_rates(kAllFaults);
    return character;
  }
};

void give_up_as_a_round_begins() {
  FaultsOnOutput output;
  std::cout.rdbuf(&output);
  give_up(Violation::kWrongOutcome, "a test", "a reason");
}

TEST(GivingUp, LeavesADumpThoughARoundBegins) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(give_up_as_a_round_begins(), testing::ExitedWithCode(EXIT_FAILURE), "platform thread");
}

}  // namespace
}  // namespace bobbin::soak
