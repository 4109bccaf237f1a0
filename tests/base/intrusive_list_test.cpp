#include <array>
#include <string>

#include <gtest/gtest.h>

#include <bobbin/base/detail/intrusive_list.hpp>

namespace bobbin::detail {
namespace {

struct Letter : ListNode<Letter> {
  explicit Letter(char which) : name(which) {}
  char name;
};

std::string spell(const IntrusiveList<Letter>& list) {
  std::string word;
  for (const Letter& letter : list) word += letter.name;
  return word;
}

TEST(IntrusiveListTest, AnItemLeavesFromAnyPlaceAndCanComeBack) {
  for (const auto& [leaving, rest] : {std::pair{0U, "bc"}, {1U, "ac"}, {2U, "ab"}}) {
    std::array letters{Letter('a'), Letter('b'), Letter('c')};
    IntrusiveList<Letter> list;
    list.push_back(letters[1]);
    list.push_front(letters[0]);
    list.push_back(letters[2]);
    Letter& letter = letters[leaving];
    EXPECT_TRUE(list.contains(letter));

    list.remove(letter);
    EXPECT_FALSE(list.contains(letter));
    EXPECT_EQ(spell(list), rest);

    list.push_back(letter);
    EXPECT_EQ(spell(list), std::string(rest) + letter.name);
    while (Letter* first = list.pop_front()) EXPECT_FALSE(list.contains(*first));
    EXPECT_EQ(list.back(), nullptr);
  }
}

}  // namespace
}  // namespace bobbin::detail
