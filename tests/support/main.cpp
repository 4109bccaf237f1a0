#include <gmock/gmock.h>
#include <gtest/gtest.h>

int main(int argc, char** argv) {
  // A death test runs the binary afresh, since a forked copy of a process with carriers cannot use bobbin.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
