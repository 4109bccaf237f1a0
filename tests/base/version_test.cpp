#include <fmt/format.h>
#include <gtest/gtest.h>

#include <bobbin/base/version.hpp>

#if BOBBIN_VERSION < 200
#error "the version is a number that the preprocessor can compare"
#endif

namespace bobbin {
namespace {

TEST(VersionTest, TheStringAgreesWithTheNumbers) {
  EXPECT_EQ(fmt::format("{}.{}.{}", BOBBIN_VERSION_MAJOR, BOBBIN_VERSION_MINOR, BOBBIN_VERSION_PATCH),
            BOBBIN_VERSION_STRING);
}

}  // namespace
}  // namespace bobbin
