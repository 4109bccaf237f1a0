// The input is what the order service gets from a client, and then what it gets from the inventory. Each of its
// first few ~ stands for a long run of letters, since the limits on a message lie beyond the length of an input.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/fuzzer.hpp"
#include "http.hpp"
#include "routing.hpp"

namespace bobbin {
namespace {

struct Wire {
  std::string_view incoming{};
  std::size_t packet = SIZE_MAX;  // the most that one read gives
  std::string outgoing{};
};

Wire wire;

}  // namespace

// Every TcpStream is this wire, so that the fuzzer needs no sockets and decides where reads end.
std::size_t TcpStream::read(std::span<std::byte> buffer) {
  const std::size_t size =
      wire.incoming.copy(reinterpret_cast<char*>(buffer.data()), std::min(buffer.size(), wire.packet));
  wire.incoming.remove_prefix(size);
  return size;
}
void TcpStream::write_all(std::span<const std::byte> bytes) {
  wire.outgoing.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}
void TcpStream::shutdown_write() {}
void TcpStream::set_timeout(Duration /*limit*/) noexcept {}
void TcpStream::set_no_delay(bool /*enabled*/) {}
void detail::DeleteSocket::operator()(Socket* /*socket*/) const noexcept {}

namespace fuzz {
namespace {

shop::HttpConnection connection_that_gets(std::string_view bytes, std::size_t packet = SIZE_MAX) {
  wire = {.incoming = bytes, .packet = packet};
  return shop::HttpConnection(TcpStream());
}

std::string stretched(std::string_view input) {
  constexpr std::size_t kRun = 4096;
  constexpr std::size_t kLongest = 12 * kRun;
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

void check_refusal(const shop::BadMessage& problem) {
  expect(problem.status == 400 || problem.status == 413 || problem.status == 431, "a refusal is 400, 413 or 431");
  expect(is_plain_text(problem.what()), "a refusal is plain text");
}

void check_request(const shop::Request& request) {
  for (const std::string& word : {request.method, request.target}) {
    expect(!word.empty() && std::ranges::none_of(word, [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; }),
           "a method and a target are one word each");
  }
}

/// Serves the client, and returns the requests that were accepted.
std::vector<std::string> serve(std::string_view bytes, std::size_t packet) {
  static const shop::Handler handler =
      shop::route({{"/orders/", [](shop::Id id) { return shop::Response{.body = std::to_string(id)}; }}});
  std::vector<std::string> accepted;
  shop::HttpConnection client = connection_that_gets(bytes, packet);
  try {
    while (client.await_message(Duration::forever())) {
      const shop::Request request = client.read_request();
      check_request(request);
      accepted.push_back(request.method + ' ' + request.target);

      const shop::Response response = handler(request);
      client.write(response);
      const std::string reply = std::exchange(wire.outgoing, {});
      expect(reply.starts_with("HTTP/1.") && reply.substr(9, 3) == std::to_string(response.status) &&
                 reply.substr(reply.find("\r\n\r\n") + 4) == (request.method == "HEAD" ? "" : response.body),
             "a reply has its status and, unless it is to HEAD, its body");
    }
  } catch (const shop::BadMessage& problem) {
    check_refusal(problem);
  }
  return accepted;
}

}  // namespace

void check_input(std::string_view input) {
  const std::string bytes = stretched(input);
  const std::vector<std::string> accepted = serve(bytes, SIZE_MAX);
  // In a long message, the limits are met sooner or later by where the reads end.
  if (bytes.size() < 8192) expect(serve(bytes, 3) == accepted, "where packets end makes no difference");
  try {
    const shop::Response response = connection_that_gets(bytes).read_response();
    expect(response.status <= 999 && response.body.size() <= 16'384, "a reply is within the limits");
  } catch (const shop::BadMessage& problem) {
    check_refusal(problem);
  }
}

}  // namespace fuzz
}  // namespace bobbin
