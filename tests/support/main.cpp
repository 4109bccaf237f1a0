#include <gmock/gmock.h>
#include <gtest/gtest.h>

// ThreadSanitizer would sleep for a second at the end of every test.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __tsan_default_options() { return "atexit_sleep_ms=0"; }

int main(int argc, char** argv) {
  // A death test re-executes the binary, since a forked copy of a process with carriers cannot use bobbin.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
