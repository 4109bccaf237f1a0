#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include <gtest/gtest.h>

#include <bobbin/task/detail/stop_state.hpp>

#include "support/waiting.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

constexpr StopCause kRequested = StopCause::kRequested;

// A state that stops with another.
struct ChildState {
  explicit ChildState(StopState& parent) { link.listen_to(parent); }

  StopState state;
  StopLink link{state};
};

TEST(StopStateTest, OnlyTheFirstRequestCountsAndItSticks) {
  StopState state;
  EXPECT_FALSE(state.stop_requested());
  EXPECT_TRUE(state.request_stop(kRequested));
  EXPECT_FALSE(state.request_stop(kRequested));
  EXPECT_TRUE(state.stop_requested());
  EXPECT_TRUE(state.token().stop_requested());
}

TEST(StopStateTest, ARequestGoesDownTheTreeAndNeverUp) {
  StopState root;
  ChildState left(root);
  ChildState right(root);
  const ChildState below_left(left.state);
  const ChildState below_right(right.state);
  left.state.request_stop(kRequested);
  EXPECT_TRUE(below_left.state.stop_requested());
  EXPECT_FALSE(root.stop_requested());
  EXPECT_FALSE(right.state.stop_requested());

  const std::stop_token token = right.state.token();  // the request has to pass through it
  root.request_stop(kRequested);
  EXPECT_TRUE(token.stop_requested());
  EXPECT_TRUE(below_right.state.stop_requested());
}

TEST(StopStateTest, ALateChildIsStoppedAndOneThatLeftIsNot) {
  StopState root;
  ChildState gone(root);
  gone.link.stop_listening();
  root.request_stop(kRequested);
  EXPECT_FALSE(gone.state.stop_requested());
  EXPECT_TRUE(ChildState(root).state.stop_requested());
}

TEST(StopStateTest, TheFirstCauseStandsAndGoesDownTheTree) {
  StopState root;
  ChildState early(root);
  const std::stop_token token = early.state.token();
  const ChildState below(early.state);
  root.request_stop(StopCause::kShutdown);
  root.request_stop(StopCause::kTimeout);
  EXPECT_EQ(root.cause(), StopCause::kShutdown);
  EXPECT_EQ(below.state.cause(), StopCause::kShutdown);
  EXPECT_EQ(ChildState(root).state.cause(), StopCause::kShutdown);
}

TEST(StopStateTest, AWatchSeesOnlyLaterCutsHoweverManyThereAre) {
  StopState state;
  state.note_cut();
  const CutWatch watch(&state);
  EXPECT_FALSE(watch.has_cut());
  for (int cuts = 0; cuts < 200'000; ++cuts) {
    const CutWatch latest(&state);
    state.note_cut();
    ASSERT_TRUE(watch.has_cut() && latest.has_cut()) << cuts;
  }
}

TEST(StopStateTest, ATokenOutlivesItsState) {
  std::stop_token token = StopState().token();
  EXPECT_FALSE(token.stop_requested());
}

TEST(StopStateTest, ACallbackRunsPinnedAndMayUseTheWholeTree) {
  StopState root;
  ChildState child(root);
  int calls = 0;
  const std::stop_callback callback(child.state.token(), [&] {
    ++calls;
    EXPECT_GT(current_context().pins, 0);
    EXPECT_FALSE(root.request_stop(kRequested));
    EXPECT_FALSE(child.state.request_stop(kRequested));
    EXPECT_TRUE(ChildState(child.state).state.stop_requested());
  });
  root.request_stop(kRequested);
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(current_context().pins, 0);
}

TEST(StopStateTest, ACallbackMayDestroyItsStateAndTheParent) {
  auto root = std::make_unique<StopState>();
  auto child = std::make_unique<ChildState>(*root);
  const std::stop_token root_token = root->token();
  const std::stop_callback callback(child->state.token(), [&] {
    child.reset();
    root.reset();
  });
  EXPECT_TRUE(root->request_stop(kRequested));
  EXPECT_EQ(root, nullptr);
  EXPECT_TRUE(root_token.stop_requested());
}

TEST(StopStateTest, CollectedTokensFireOnlyWhenTheCallerLetsGo) {
  StopState state;
  bool fired = false;
  const std::stop_callback callback(state.token(), [&] { fired = true; });
  {
    PendingTokens tokens;
    EXPECT_TRUE(state.request_stop(kRequested, tokens));
    EXPECT_FALSE(fired);
    EXPECT_FALSE(state.stop_requested());  // it never runs ahead of its token
  }
  EXPECT_TRUE(fired);
  EXPECT_TRUE(state.stop_requested());
}

TEST(StopStateTest, ARequestRacesWithNewTokensAndChildren) {
  for (int round = 0; round < 200; ++round) {
    StopState root;
    std::atomic<int> firsts{0};
    const auto request = [&] { firsts += root.request_stop(kRequested) ? 1 : 0; };
    const std::stop_token early = round % 2 == 0 ? root.token() : std::stop_token();
    std::jthread requester(request);
    for (bool stopped = false; !stopped; std::this_thread::yield()) {
      stopped = root.stop_requested();
      const auto child = std::make_unique<ChildState>(root);
      const std::stop_token token = child->state.token();
      ASSERT_TRUE(!stopped || token.stop_requested());
      ASSERT_TRUE(!token.stop_requested() || child->state.stop_requested());
      ASSERT_TRUE(!child->state.stop_requested() || token.stop_requested());
    }
    request();
    requester.join();
    ASSERT_EQ(firsts, 1);
  }
}

}  // namespace
}  // namespace bobbin::detail
