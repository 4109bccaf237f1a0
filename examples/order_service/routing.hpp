#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <bobbin/http.hpp>

namespace shop {

using bobbin::http::Handler;
using bobbin::http::Request;
using bobbin::http::Response;
using Id = std::uint64_t;

/// Answers `GET PREFIXID`, such as "/orders/" and 42.
struct Route {
  std::string prefix;
  std::function<Response(Id)> get;
  bool has_id = true;  // or else the prefix is the whole path
};

/// A handler that finds the route, or replies 400, 404 or 405.
[[nodiscard]] Handler route(std::vector<Route> routes);

[[nodiscard]] Response json_reply(std::string body);

/// Nothing unless all of `text` is a decimal number.
[[nodiscard]] std::optional<std::uint64_t> parse_number(std::string_view text);

}  // namespace shop
