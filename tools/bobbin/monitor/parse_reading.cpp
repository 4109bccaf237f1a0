#include "monitor/parse_reading.hpp"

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

template <class T>
T parse_as(pid_t process, std::string_view json) {
  try {
    T value;
    read_into(value, nlohmann::json::parse(json));
    return value;
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(fmt::format(
        "cannot read the reply of process {}, which may use another version of bobbin: {}", process, error.what()));
  }
}

}  // namespace

detail::Reading parse_reading(pid_t process, std::string_view json) { return parse_as<detail::Reading>(process, json); }

detail::Observations parse_observations(pid_t process, std::string_view json) {
  return parse_as<detail::Observations>(process, json);
}

}  // namespace bobbin::tool
