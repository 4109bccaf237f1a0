#include "routing.hpp"

#include <charconv>
#include <utility>

namespace shop {

Handler route(std::vector<Route> routes) {
  return [routes = std::move(routes)](const Request& request) -> Response {
    const std::string_view path = request.path();
    for (const auto& [prefix, get, has_id] : routes) {
      if (has_id ? !path.starts_with(prefix) : path != prefix) continue;
      if (request.method != "GET" && request.method != "HEAD") {
        return {.status = 405, .body = "expected GET\n", .headers = {{"Allow", "GET, HEAD"}}};
      }
      const std::optional<Id> id = has_id ? parse_number(path.substr(prefix.size())) : 0;
      return id ? get(*id) : Response{.status = 400, .body = "expected a number after " + prefix + '\n'};
    }
    return {.status = 404, .body = "there is no such route\n"};
  };
}

Response json_reply(std::string body) {
  return {.body = std::move(body), .headers = {{"Content-Type", "application/json"}}};
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace shop
