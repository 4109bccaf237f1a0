#include "tools/scratch.hpp"

namespace bobbin::tool {
namespace {

using Size = InScratchFolder;

TEST_F(Size, AnyTwoGiveTheThird) {
  EXPECT_THAT(run_bobbin("size --workers 200 --latency 500ms").output,
              AllOf(StartsWith("400 requests/s\n"), HasSubstr("plan for 320")));
  EXPECT_THAT(run_bobbin("size --rate 400 --latency 0.5s").output,
              AllOf(StartsWith("200 workers\n"), HasSubstr("250 workers in all")));
  EXPECT_THAT(run_bobbin("size --rate 24000/min --workers 200").output,
              AllOf(StartsWith("500 ms "), HasSubstr("under 400 ms")));
}

TEST_F(Size, WorkersAreRoundedUpButNotForARoundingError) {
  EXPECT_THAT(run_bobbin("size --rate 401 --latency 500ms").output, StartsWith("201 workers\n"));
  EXPECT_THAT(run_bobbin("size --rate 100 --latency 70ms").output, StartsWith("7 workers\n"));
  EXPECT_THAT(run_bobbin("size --rate 1/h --latency 1us").output, StartsWith("1 worker\n"));
}

TEST_F(Size, CoresAndWaitGiveThreadsAndHeadroom) {
  const Ran ran = run_bobbin("size --cores 8 --wait 90%");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.output, AllOf(StartsWith("80 threads\n"), HasSubstr("Headroom: add 25%, for 100 threads")));
  EXPECT_THAT(run_bobbin("size --cores 8 --wait 0").output,
              AllOf(StartsWith("8 threads\n"), HasSubstr("add 1 thread")));
}

TEST_F(Size, AllThreeAreChecked) {
  const Ran enough = run_bobbin("size --rate 300 --latency 500ms --workers 200");
  EXPECT_EQ(enough.status, 0);
  EXPECT_THAT(enough.output, StartsWith("Enough: 75% busy"));
  const Ran too_few = run_bobbin("size --rate 500 --latency 500ms --workers 200");
  EXPECT_EQ(too_few.status, 1);
  EXPECT_THAT(too_few.output, HasSubstr("grows by 100 requests/s"));
}

TEST_F(Size, NonsenseIsRefusedByName) {
  expect_refusal("size --workers 200", "two of --rate");
  expect_refusal("size --workers 200 --latency 500", "--latency is '500': expected a length of time with its unit");
  expect_refusal("size --workers 200 --latency 0s", "above zero");
  expect_refusal("size --workers=-1 --latency 1s", "--workers is '-1'");
  expect_refusal("size --rate nan --latency 1s", "--rate is 'nan'");
  expect_refusal("size --cores 8 --wait 90", "such as 90%");
  expect_refusal("size --cores 8 --wait 100%", "no time on a core");
  expect_refusal("size --cores 8", "needs --wait");
  expect_refusal("size --cores 8 --wait 9% --rate 1", "do not go with");
  expect_refusal("size --colour", "--colour");
}

}  // namespace
}  // namespace bobbin::tool
