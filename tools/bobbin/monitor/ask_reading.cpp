#include "monitor/ask_reading.hpp"

#include <stdexcept>
#include <type_traits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "process/control_client.hpp"

namespace bobbin::tool {
namespace {

template <class T>
void read_into(T& value, const nlohmann::json& json) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    json.get_to(value);
  } else if constexpr (requires { value.begin(); }) {
    for (const nlohmann::json& element : json) read_into(value.emplace_back(), element);
  } else {
    T::fields(value, [&](const char* key, auto& field) { read_into(field, json.at(key)); });
  }
}

template <class T>
T ask_for(pid_t process, const char* request) {
  try {
    T value;
    read_into(value, nlohmann::json::parse(ask(process, request)));
    return value;
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(fmt::format(
        "cannot read the reply of process {}, which may use another version of bobbin: {}", process, error.what()));
  }
}

}  // namespace

detail::Reading ask_reading(pid_t process) { return ask_for<detail::Reading>(process, "reading"); }

detail::Observations ask_observations(pid_t process) { return ask_for<detail::Observations>(process, "observations"); }

}  // namespace bobbin::tool
