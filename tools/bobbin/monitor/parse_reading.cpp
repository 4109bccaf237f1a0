#include "monitor/parse_reading.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace bobbin::tool {
namespace {

template <class T>
void read_into(T& value, const nlohmann::json& json) {
  if constexpr (std::is_same_v<T, std::uint64_t>) {
    value = json.get_ref<const nlohmann::json::number_unsigned_t&>();  // get_to() would cast -1 or 1e30
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    json.get_to(value);
  } else if constexpr (requires { value.begin(); }) {
    for (const nlohmann::json& element : json) read_into(value.emplace_back(), element);
  } else {
    T::fields(value, [&](const char* key, auto& field) { read_into(field, json.at(key)); });
  }
}

[[noreturn]] void refuse_reply(pid_t process, std::string_view why) {
  throw std::runtime_error(
      fmt::format("cannot read the reply of process {}, which may use another version of bobbin: {}", process, why));
}

template <class T>
T parse_as(pid_t process, std::string_view json) {
  try {
    T value;
    read_into(value, nlohmann::json::parse(json));
    return value;
  } catch (const nlohmann::json::exception& error) {
    refuse_reply(process, error.what());
  }
}

bool is_consistent(const detail::ProfileData& data) {
  const auto is_time = [](double seconds) { return seconds >= 1e-9 && seconds < 9e9; };  // fits 63 bits of nanoseconds
  const auto is_frame = [&](std::uint64_t frame) { return frame < data.frames.size(); };
  const auto is_stack = [&](const std::vector<std::uint64_t>& stack) { return std::ranges::all_of(stack, is_frame); };
  const auto is_row = [&](const detail::ProfileRow& row) {
    return is_time(row.seconds) && std::max(row.stack, row.holder_stack) < data.stacks.size();
  };
  return is_time(data.duration) && std::ranges::all_of(data.stacks, is_stack) && std::ranges::all_of(data.rows, is_row);
}

}  // namespace

detail::Reading parse_reading(pid_t process, std::string_view json) { return parse_as<detail::Reading>(process, json); }

detail::Observations parse_observations(pid_t process, std::string_view json) {
  return parse_as<detail::Observations>(process, json);
}

detail::ProfileData parse_profile(pid_t process, std::string_view json) {
  auto data = parse_as<detail::ProfileData>(process, json);
  if (!is_consistent(data)) refuse_reply(process, "its profile does not add up");
  return data;
}

}  // namespace bobbin::tool
