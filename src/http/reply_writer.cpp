#include "http/reply_writer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "http/syntax.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kLargestJoinedBody = 16'384;  // beyond this, a second write costs less than the copy
constexpr std::size_t kUsualHeaderSize = 256;

std::string_view reason_phrase(unsigned status) {
  const boost::beast::http::status known = boost::beast::http::int_to_status(status);
  if (known == boost::beast::http::status::unknown) return {};
  const auto phrase = boost::beast::http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

bool may_have_body(unsigned status) noexcept { return status != 204 && status != 205 && status != 304; }

bool is_framing_field(std::string_view name) noexcept {
  return equal_in_any_case(name, "Content-Length") || equal_in_any_case(name, "Transfer-Encoding") ||
         equal_in_any_case(name, "Connection");
}

std::string_view as_view(const fmt::format_int& number) { return {number.data(), number.size()}; }

}  // namespace

http::Response error_reply(unsigned status, std::string_view cause) {
  return {.status = status, .body = std::string(cause.empty() ? reason_phrase(status) : cause) + '\n'};
}

bool asks_to_close(const http::Headers& headers) {
  return std::ranges::any_of(headers, [](const http::Field& field) {
    const auto is_close = [](std::string_view option) { return equal_in_any_case(option, "close"); };
    return equal_in_any_case(field.name, "Connection") && std::ranges::any_of(split(field.value, ", \t"), is_close);
  });
}

ReplyBytes ReplyWriter::write(const http::Response& response, const ReplyForm& form) {
  const auto& [status, body, headers] = response;
  ReplyBytes bytes{.head = {}, .rest = form.is_head || !may_have_body(status) ? std::string_view() : body};
  const std::string_view joined = bytes.rest.size() <= kLargestJoinedBody ? std::exchange(bytes.rest, {}) : "";
  std::string& text = bytes.head;
  text.reserve(kUsualHeaderSize + joined.size());
  const auto add_field = [&text](std::string_view name, std::string_view value) {
    text.append(name).append(": ").append(value).append("\r\n");
  };

  text.append("HTTP/1.1 ").append(as_view(fmt::format_int(status))).append(" ");
  text.append(reason_phrase(status)).append("\r\n");
  for (const http::Field& field : headers) {
    if (!is_framing_field(field.name)) add_field(field.name, field.value);
  }
  if (!headers.find("Date")) add_field("Date", date());
  // Without a type, a browser would guess, and could run a user's text as HTML.
  const bool has_body = may_have_body(status) && !body.empty();
  if (has_body && !headers.find("Content-Type")) add_field("Content-Type", "text/plain; charset=utf-8");

  const auto stated_length = form.is_head && body.empty() ? headers.find("Content-Length") : std::nullopt;
  if (status != 204 && status != 304) {
    add_field("Content-Length", stated_length.value_or(as_view(fmt::format_int(has_body ? body.size() : 0))));
  }
  if (!form.keeps_alive || form.is_http_1_0) add_field("Connection", form.keeps_alive ? "keep-alive" : "close");
  text.append("\r\n").append(joined);
  return bytes;
}

// strftime() would use the program's locale.
std::string_view ReplyWriter::date() {
  using namespace std::chrono;
  static constexpr std::array kDays{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  static constexpr std::array kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                      "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const sys_seconds second = floor<seconds>(system_clock::now());
  const std::string_view text(date_.data(), date_.size());
  if (second == std::exchange(dated_, second)) return text;
  const sys_days midnight = floor<days>(second);
  const year_month_day day(midnight);
  const hh_mm_ss time(second - midnight);
  fmt::format_to_n(date_.data(), date_.size(), "{}, {:02} {} {:04} {:02}:{:02}:{:02} GMT",
                   kDays[weekday(midnight).c_encoding()], static_cast<unsigned>(day.day()),
                   kMonths[static_cast<unsigned>(day.month()) - 1], static_cast<int>(day.year()), time.hours().count(),
                   time.minutes().count(), time.seconds().count());
  return text;
}

}  // namespace bobbin::detail
