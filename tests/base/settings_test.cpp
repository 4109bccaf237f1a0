#include "base/settings.hpp"

#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>

#include <bobbin/base/detail/immovable.hpp>

namespace bobbin::detail {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment meanwhile
class ScopedVariable : Immovable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

  void set(const char* value) const { value != nullptr ? setenv(name_, value, 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST(SettingsTest, UnsetOrBlankMeansTheDefault) {
  for (const char* value : {static_cast<const char*>(nullptr), "", " \t"}) {
    const ScopedVariable carriers("BOBBIN_CARRIERS", value);
    const ScopedVariable guard("BOBBIN_STACK_GUARD", value);
    const ScopedVariable pinned("BOBBIN_TRACE_PINNED", value);
    EXPECT_EQ(carriers_setting(), std::nullopt);
    EXPECT_EQ(stack_guard_setting(), StackGuard::kAuto);
    EXPECT_EQ(trace_pinned_setting(), TracePinned::kOff);
  }
}

TEST(SettingsTest, CaseAndBlanksDoNotMatter) {
  const ScopedVariable carriers("BOBBIN_CARRIERS", " 12\n");
  const ScopedVariable guard("BOBBIN_STACK_GUARD", "MProtect ");
  const ScopedVariable pinned("BOBBIN_TRACE_PINNED", " FULL");
  EXPECT_EQ(carriers_setting(), 12);
  EXPECT_EQ(stack_guard_setting(), StackGuard::kMprotect);
  EXPECT_EQ(trace_pinned_setting(), TracePinned::kFull);
  guard.set("off");
  pinned.set("short");
  EXPECT_EQ(stack_guard_setting(), StackGuard::kOff);
  EXPECT_EQ(trace_pinned_setting(), TracePinned::kShort);
}

TEST(SettingsTest, ABadNumberNamesTheVariable) {
  for (const std::string value : {"0", "-1", "two", "2x", "1 2", "1.5", "18446744073709551616"}) {
    const ScopedVariable carriers("BOBBIN_CARRIERS", value.c_str());
    EXPECT_THAT(carriers_setting,
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("BOBBIN_CARRIERS is \"" + value)));
  }
}

TEST(SettingsTest, ABadChoiceIsQuotedBesideTheGoodOnes) {
  const ScopedVariable pinned("BOBBIN_TRACE_PINNED", "a\x1b[2j");
  EXPECT_THAT(trace_pinned_setting, testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(
                                        R"(BOBBIN_TRACE_PINNED is "a\x1b[2j", but must be one of: off, short, full)")));
}

}  // namespace
}  // namespace bobbin::detail
