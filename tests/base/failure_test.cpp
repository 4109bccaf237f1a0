#include "base/failure.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

#include <gmock/gmock.h>

#include <bobbin/base/errors.hpp>

#include "base/owned_descriptor.hpp"
#include "base/terminal.hpp"

namespace bobbin::detail {
namespace {

TEST(FailureTest, WhatDerivesFromCancelledIsACancellation) {
  struct Direct : Cancelled {};
  struct Indirect : std::exception, virtual Direct {};
  EXPECT_TRUE(detail::is_cancellation(std::make_exception_ptr(Cancelled())));
  EXPECT_TRUE(detail::is_cancellation(std::make_exception_ptr(Direct())));
  EXPECT_TRUE(detail::is_cancellation(std::make_exception_ptr(Indirect())));
  EXPECT_FALSE(detail::is_cancellation(std::make_exception_ptr(Timeout("late"))));
  EXPECT_FALSE(detail::is_cancellation(std::make_exception_ptr(7)));
}

using testing::HasSubstr;

std::string message_for(int error) {
  try {
    throw_system_error(error, "cannot open");
  } catch (const std::system_error& thrown) {
    EXPECT_EQ(thrown.code(), std::error_code(error, std::generic_category()));
    return thrown.what();
  }
}

TEST(FailureTest, ALimitIsNamedWithHowToRaiseIt) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_THAT(message_for(EMFILE), HasSubstr("RLIMIT_NOFILE of " + std::to_string(limit.rlim_cur) +
                                             " descriptors; raise it with ulimit -n"));
  EXPECT_THAT(message_for(ENFILE), HasSubstr("fs.file-max"));
  EXPECT_THAT(message_for(ENOBUFS), HasSubstr("net.ipv4.tcp_mem"));
  EXPECT_THAT(message_for(ENOMEM), HasSubstr("memory.max"));
}

TEST(FailureTest, AnyOtherErrorGetsNoAdvice) { EXPECT_EQ(message_for(EACCES), "cannot open: Permission denied"); }

TEST(FailureTest, AFailedSystemCallLeavesErrnoAlone) {
  errno = EDOM;
  const long result = system_call(SYS_openat, AT_FDCWD, "", O_RDONLY);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(error_of(result), ENOENT);
  EXPECT_THROW(OwnedDescriptor(result, "cannot open"), std::system_error);
}

TEST(FailureTest, AnExceptionIsDescribedByItsOwnType) {
  EXPECT_EQ(describe(std::make_exception_ptr(Timeout("late"))), "bobbin::Timeout: late");
  EXPECT_EQ(describe(std::make_exception_ptr(42)), "int");
}

TEST(FailureTest, CancelledPassesARetryLoop) { EXPECT_FALSE((std::is_base_of_v<std::exception, Cancelled>)); }

TEST(FailureDeathTest, APanicSaysWhy) { EXPECT_DEATH(panic("the list is broken"), "bobbin: the list is broken\n"); }

TEST(QuotingTest, ReadableTextStaysAsItIs) { EXPECT_EQ(detail::in_quotes("größe {} 日本"), "\"größe {} 日本\""); }

TEST(QuotingTest, NothingCanEndTheQuoteOrSteerATerminal) {
  EXPECT_EQ(detail::in_quotes("a\"b\\c\r\n"), R"("a\"b\\c\r\n")");
  EXPECT_EQ(detail::in_quotes(std::string("\x1b[2J\0\x7f", 6)), R"("\x1b[2J\x00\x7f")");
  EXPECT_EQ(detail::in_quotes("\u009b"), R"("\x9b")");
}

TEST(QuotingTest, InvalidUtf8IsEscapedAndWhatFollowsIsKept) {
  EXPECT_EQ(detail::in_quotes("a\xffz"), R"("a\xffz")");
  EXPECT_EQ(detail::in_quotes("\xe6\x97"), R"("\xe6\x97")");
  EXPECT_EQ(detail::in_quotes("\xf0\x1b[2J and more"), R"("\xf0\x1b[2J and more")");
}

}  // namespace
}  // namespace bobbin::detail
