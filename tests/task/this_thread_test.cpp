#include <array>
#include <cstdint>
#include <set>

#include <gtest/gtest.h>

#include <bobbin/task/this_thread.hpp>

#include "support/thread_kinds.hpp"

namespace bobbin {
namespace {

class ThisThreadTest : public test::OnEveryThreadKind {};
BOBBIN_ON_EVERY_THREAD_KIND(ThisThreadTest);

TEST_P(ThisThreadTest, AnIdIsNeverZeroAndNeverUsedAgain) {
  std::set<std::uint64_t> ids{0, this_thread::id()};
  const auto note_id = [&] { EXPECT_TRUE(ids.insert(this_thread::id()).second); };
  for (int round = 0; round < 150; ++round) {
    run([&] {
      note_id();
      run(note_id);
    });
  }
}

TEST_P(ThisThreadTest, KnowsItsKind) {
  EXPECT_FALSE(this_thread::is_virtual());
  run([] { EXPECT_EQ(this_thread::is_virtual(), GetParam() != test::ThreadKind::kPlatform); });
}

}  // namespace
}  // namespace bobbin
