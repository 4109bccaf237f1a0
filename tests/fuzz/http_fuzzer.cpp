// The input is what bobbin::http gets from a client. Each of its first few ~ stands for a run of letters, so that short
// inputs meet the limits. The handler echoes each request, fields and all, and Beast's client has to read that back.

#include <algorithm>
#include <string>
#include <vector>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "fuzz/fuzzer.hpp"
#include "http/reply_writer.hpp"
#include "http/request_reader.hpp"

namespace bobbin::fuzz {
namespace {

constexpr std::size_t kLargestHeader = 2048;
constexpr std::size_t kLargestBody = 4096;

std::string stretched(std::string_view input) {
  constexpr std::size_t kRun = 512;
  constexpr std::size_t kLongest = 24 * kRun;
  std::string bytes;
  for (const char byte : input) {
    if (byte == '~' && bytes.size() < kLongest) {
      bytes.append(kRun, 'x');
    } else {
      bytes += byte;
    }
  }
  return bytes;
}

void check_refusal(const detail::BadRequest& problem) {
  const std::vector<unsigned> statuses{400, 413, 414, 417, 431, 501};
  expect(std::ranges::count(statuses, problem.status) == 1, "a refusal has one of the stated statuses");
  expect(is_plain_text(problem.what()), "a refusal is plain text");
}

void check_request(const http::Request& request) {
  for (const std::string& word : {request.method, request.target}) {
    expect(!word.empty() && std::ranges::none_of(word, [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; }),
           "a method and a target are one word each");
  }
  expect(request.body.size() <= kLargestBody && request.headers.size() <= detail::kMostHeaderFields + 1,
         "a request is within the limits");
  expect(!request.headers.find("Transfer-Encoding") || !request.headers.find("Content-Length"),
         "a body has one length");
}

void check_echo(const http::Request& request, const detail::ReplyForm& form) {
  http::Response echo{.body = request.body, .headers = request.headers};
  echo.headers.erase("Proxy-Connection");  // Beast would take it for Connection
  auto [sent, rest] = detail::ReplyWriter().write(echo, form);
  sent += rest;

  boost::beast::http::response_parser<boost::beast::http::string_body> reply;
  reply.eager(true);
  reply.skip(form.is_head);
  boost::beast::error_code error;
  const std::size_t used = reply.put(boost::asio::buffer(sent), error);
  expect(!error && reply.is_done() && used == sent.size(), "what is sent is one whole reply");
  expect(reply.get().body() == (form.is_head ? "" : request.body), "a reply has its body, unless it is to HEAD");
  expect(reply.keep_alive() == form.keeps_alive, "a reply says whether the connection stays open");
}

/// Serves a client whose bytes come `packet` at a time, and returns the requests that were accepted.
std::vector<std::string> serve(std::string_view bytes, std::size_t packet) {
  detail::InputBuffer input;
  const auto read_more = [&] {
    expect(input.bytes().size() < kLargestHeader, "it waits for more only below the limit");
    const std::span<char> room = input.room();
    const std::size_t size = bytes.copy(room.data(), std::min(room.size(), packet));
    bytes.remove_prefix(size);
    input.commit(size);
    return size > 0;
  };
  const auto send_continue = [] {};
  std::vector<std::string> accepted;
  http::Request request;
  try {
    for (detail::ReplyForm form{.keeps_alive = true}; form.keeps_alive;) {
      detail::read_request({input, read_more, send_continue, kLargestHeader, kLargestBody}, request, form);
      check_request(request);
      check_echo(request, form);
      accepted.push_back(request.method + ' ' + request.target + ' ' + request.body);
    }
  } catch (const detail::BadRequest& problem) {
    check_refusal(problem);
  }
  return accepted;
}

}  // namespace

void check_input(std::string_view input) {
  const std::string bytes = stretched(input);
  const std::vector<std::string> accepted = serve(bytes, SIZE_MAX);
  expect(serve(bytes, 1 + (bytes.size() % 7)) == accepted, "where packets end makes no difference");
}

}  // namespace bobbin::fuzz
