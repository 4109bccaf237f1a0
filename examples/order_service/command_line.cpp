#include "command_line.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "routing.hpp"

namespace shop {
namespace {

std::string usage_of(std::string_view program, const std::vector<Flag>& flags) {
  std::string text = fmt::format("Usage: {} [FLAG NUMBER]...\n", program);
  for (const Flag& flag : flags) text += fmt::format("  {:<18} {} [{}]\n", flag.name, flag.meaning, *flag.value);
  return text;
}

void read_flags(std::span<char*> words, const std::vector<Flag>& flags) {
  for (; !words.empty(); words = words.subspan(2)) {
    const auto flag = std::ranges::find(flags, std::string_view(words[0]), &Flag::name);
    if (flag == flags.end()) throw std::invalid_argument(fmt::format("unknown flag {}", words[0]));
    const auto number = parse_number(words.size() > 1 ? words[1] : "");
    if (!number || *number > flag->largest) {
      throw std::invalid_argument(fmt::format("{} takes a number from 0 to {}", flag->name, flag->largest));
    }
    *flag->value = *number;
  }
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int run_program(std::span<char*> arguments, const std::vector<Flag>& flags, const std::function<void()>& body) {
  const std::string_view program = arguments[0];
  const std::string usage = usage_of(program, flags);
  if (arguments.size() == 2 && std::string_view(arguments[1]) == "--help") {
    fmt::print("{}", usage);
    return 0;
  }
  try {
    read_flags(arguments.subspan(1), flags);
    raise_descriptor_limit();
    body();
    return 0;
  } catch (const std::invalid_argument& problem) {
    fmt::print(stderr, "{}: {}\n{}", program, problem.what(), usage);
    return 2;
  } catch (const std::exception& problem) {
    fmt::print(stderr, "{}: {}\n", program, problem.what());
    return 1;
  }
}

}  // namespace shop
