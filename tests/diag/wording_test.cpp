#include "diag/wording.hpp"

#include <gtest/gtest.h>

#include "diag/json_string.hpp"
#include "diag/stacks/function_name.hpp"

namespace bobbin::test {
namespace {

using namespace std::chrono_literals;

TEST(WordingTest, AFunctionKeepsItsScopesAndLosesTheRest) {
  const std::pair<const char*, const char*> cases[]{
      {"std::vector<int, std::allocator<int> > shop::Cart<int>::add<long>(void (*)(int)) const &", "shop::Cart::add"},
      {"(anonymous namespace)::serve(int)::{lambda(int)#2}::operator()(int) const", "serve::{lambda#2}::operator()"},
      {"bool shop::operator< <int>(A<int>, A<int>)", "shop::operator<"},
      {"shop::Cart::operator[](unsigned long)", "shop::Cart::operator[]"},
      {"operator new(unsigned long)", "operator new"},
      {"std::enable_if<((1)>(0)), void>::type shop::name[abi:cxx11]<1>()", "shop::name"},
      {"shop::operators::co_operator()", "shop::operators::co_operator"},
      {"broken<(", "broken"}};
  for (const auto& [whole, shortened] : cases) EXPECT_EQ(detail::shorten_function_name(whole), shortened);
  EXPECT_EQ(detail::function_name_of_symbol("_ZN4shop3payEi.cold"), "shop::pay");
  EXPECT_EQ(detail::function_name_of_symbol("pthread_mutex_lock@@GLIBC_2.2.5"), "pthread_mutex_lock");
}

TEST(WordingTest, BrokenUtf8CostsAJsonStringOnlyItsBrokenBytes) {
  EXPECT_EQ(detail::json_string("\xe2\x82\"\xed\xa0\x80\x7f\xf0\x9f"),
            R"("\ufffd\ufffd\"\ufffd\ufffd\ufffd\u007f\ufffd\ufffd")");
}

TEST(WordingTest, AJsonStringHasNoSurrogatesSincePerfettoRefusesThem) {
  EXPECT_EQ(detail::json_string("\uffff\U00010000\U0001f9f5"), "\"\\uffff\U00010000\U0001f9f5\"");
}

TEST(WordingTest, TimesAreWrittenForPeopleAndDatesForPrograms) {
  EXPECT_EQ(detail::length_of_time(-1s), "0 ms");
  EXPECT_EQ(detail::length_of_time(59'999ms), "59.9 s");
  EXPECT_EQ(detail::length_of_time(3h + 5min), "3 h 5 min");
  EXPECT_EQ(detail::iso_date(std::chrono::system_clock::time_point(951'827'696s + 7ns)),
            "2000-02-29T12:34:56.000000007Z");
}

}  // namespace
}  // namespace bobbin::test
