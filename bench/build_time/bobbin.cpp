// A task and five stages, each with a future of its own. standard.cpp does the same without bobbin.

#include <bobbin/bobbin.hpp>

int main() {
  auto result = bobbin::supply_async([] { return 1; })
                    .then_apply([](int value) { return value + 2; })
                    .then_apply([](int value) { return value * 3; })
                    .then_apply([](int value) { return value - 4; })
                    .then_apply([](int value) { return value * 5; })
                    .then_apply([](int value) { return value + 6; });
  return result.get() == 31 ? 0 : 1;
}
