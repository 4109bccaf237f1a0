// The only file that uses Beast's parser. The limits are applied here and not by Beast, whose own depend on its
// version and on how the bytes happen to arrive. So it is given a header only once that is whole.

#include "http/request_reader.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <boost/beast/http/basic_parser.hpp>

#include "http/syntax.hpp"

namespace bobbin::detail {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::http::field;
using ParseError = beast::http::error;

constexpr std::string_view kLineEnd = "\r\n";
constexpr std::string_view kShortestLastChunk = "0\r\n\r\n";
constexpr int kHttp10 = 10;

std::string_view to_std(beast::string_view text) noexcept { return {text.data(), text.size()}; }

bool is_host(std::string_view text) noexcept {
  return std::ranges::all_of(text, [](char byte) {
    return is_alphanumeric(byte) || std::string_view(".:-_[]%~!$&'()*+,;=").find(byte) != std::string_view::npos;
  });
}

class RequestParser final : public beast::http::basic_parser<true> {
 public:
  RequestParser(http::Request& request, ReplyForm& form) noexcept : request_(request), form_(form) {}

  [[nodiscard]] bool expects_continue() const noexcept { return expects_continue_ && !form_.is_http_1_0; }
  [[nodiscard]] bool is_between_chunks() const noexcept { return chunked() && left_in_chunk_ == 0; }
  [[nodiscard]] bool has_begun_trailer() const noexcept { return has_begun_trailer_; }

  // A proxy in front may interpret an unusual Transfer-Encoding differently, which allows request smuggling. Beast
  // would ignore an encoding that it does not know.
  void check_header() const {
    if (encodings_ > 0 && (!chunked() || encodings_ > 1 || form_.is_http_1_0)) {
      throw BadRequest(400, "the Transfer-Encoding does not give the length of the body");
    }
    if (has_other_encoding_) throw BadRequest(501, "the only Transfer-Encoding is chunked");
    if (hosts_ > 1 || (hosts_ == 0 && !form_.is_http_1_0)) throw BadRequest(400, "expected one Host field");
    if (has_other_expectation_) throw BadRequest(417, "the only Expect is 100-continue");
  }

 private:
  void on_request_impl(beast::http::verb verb, beast::string_view method, beast::string_view target, int version,
                       error_code& /*error*/) override {
    request_.method = to_std(method);
    request_.target = to_std(target);
    form_.is_head = verb == beast::http::verb::head;
    form_.is_http_1_0 = version == kHttp10;
  }

  void on_field_impl(field known, beast::string_view name, beast::string_view value, error_code& /*error*/) override {
    if (is_header_done()) return;  // a trailer, which a proxy in front has not vetted as it has the header
    if (request_.headers.size() == kMostHeaderFields) throw BadRequest(431, "the header has too many fields");
    request_.headers.add(std::string(to_std(name)), std::string(to_std(value)));
    if (known == field::host && !is_host(to_std(value))) throw BadRequest(400, "the Host is malformed");
    if (known == field::host) ++hosts_;
    if (known == field::transfer_encoding) {
      ++encodings_;
      has_other_encoding_ = !equal_in_any_case(to_std(value), "chunked");
    }
    if (known == field::expect) {
      (equal_in_any_case(to_std(value), "100-continue") ? expects_continue_ : has_other_expectation_) = true;
    }
  }

  // Only a newer Beast has this, and gives it the trailer. So it cannot say `override`.
  // NOLINTNEXTLINE(modernize-use-override)
  [[maybe_unused]] void on_trailer_field_impl(field /*known*/, beast::string_view /*name*/,
                                              beast::string_view /*value*/, error_code& /*error*/) {}

  std::size_t on_body_impl(beast::string_view bytes, error_code& /*error*/) override {
    request_.body += to_std(bytes);
    return bytes.size();
  }

  void on_chunk_header_impl(std::uint64_t size, beast::string_view extensions, error_code& /*error*/) override {
    // Beast 1.81 lets a line break through in quotes, where a proxy would end the line.
    if (!std::ranges::all_of(extensions, is_value_character)) throw BadRequest(400, "bad chunk extension");
    left_in_chunk_ = size;
    has_begun_trailer_ = size == 0;
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, beast::string_view bytes, error_code& error) override {
    left_in_chunk_ -= bytes.size();
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, beast::string_view /*reason*/, int /*version*/,
                        error_code& /*error*/) override {}
  void on_header_impl(error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  http::Request& request_;
  ReplyForm& form_;
  int hosts_ = 0;
  int encodings_ = 0;
  bool has_other_encoding_ = false;
  bool expects_continue_ = false;
  bool has_other_expectation_ = false;
  bool has_begun_trailer_ = false;
  std::uint64_t left_in_chunk_ = 0;
};

void read_more_or_throw(const RequestSource& source) {
  if (!source.read_more()) throw BadRequest(400, "the connection ended inside the request");
}

// Returns the size of the header, its empty line included. Each byte is searched once.
std::size_t await_header(const RequestSource& source) {
  for (skip_empty_lines(source.input); source.input.empty() || source.input.bytes() == "\r";
       skip_empty_lines(source.input)) {
    read_more_or_throw(source);
  }
  // A TLS handshake, say, may never end a line.
  if (!is_token_character(source.input.bytes().front())) throw BadRequest(400, "this is not an HTTP request");
  for (std::size_t searched = 0, line_start = 0;; read_more_or_throw(source)) {
    const std::string_view bytes = source.input.bytes().substr(0, source.max_header_size);
    for (std::size_t end = 0; (end = bytes.find('\n', searched)) != std::string_view::npos;) {
      if (bytes[end - 1] != '\r') throw BadRequest(400, "a line of the header ends with LF, and not with CR LF");
      if (bytes[line_start] == ' ' || bytes[line_start] == '\t') throw BadRequest(400, "a field is folded over lines");
      if (end + 1 == line_start + kLineEnd.size()) return end + 1;
      searched = line_start = end + 1;
    }
    searched = bytes.size();
    if (bytes.size() < source.max_header_size) continue;
    throw line_start == 0 ? BadRequest(414, "the request line is too long")
                          : BadRequest(431, "the header is too large");
  }
}

// Returns false if it needs more.
bool parse_some(RequestParser& parser, InputBuffer& input, std::size_t most) {
  const std::string_view bytes = input.bytes().substr(0, most);
  error_code error;
  input.consume(parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
  if (!error || error == ParseError::need_more) return !error;
  if (error == ParseError::body_limit) throw BadRequest(413, "the body is too large");
  if (error == ParseError::header_limit) throw BadRequest(431, "the trailer is too large");
  throw BadRequest(400, error.message());
}

void read_body(const RequestSource& source, RequestParser& parser) {
  while (!parser.is_done()) {
    const std::size_t buffered = source.input.bytes().size();
    if (!parser.is_between_chunks()) {
      if (buffered == 0 || !parse_some(parser, source.input, buffered)) read_more_or_throw(source);
      continue;
    }
    // Beast 1.81 asserts if it is twice given less than a last chunk. Later versions consume a trailer line by line.
    const bool is_enough = buffered >= kShortestLastChunk.size() || parser.has_begun_trailer();
    if (is_enough && parse_some(parser, source.input, source.max_header_size)) continue;
    if (source.input.bytes().size() >= source.max_header_size) {
      throw BadRequest(431, "a chunk's header or the trailer is too large");
    }
    if (source.input.bytes().size() == buffered) read_more_or_throw(source);
  }
}

// A client that takes the server for a proxy sends a whole URL, whose host then replaces the Host field.
void normalize_target(http::Request& request) {
  std::string& target = request.target;
  if (request.method == "CONNECT") throw BadRequest(501, "this server is no proxy");
  if (target.starts_with('/') || (target == "*" && request.method == "OPTIONS")) return;
  const std::size_t end_of_scheme = target.find("://");
  const std::string_view scheme = std::string_view(target).substr(0, end_of_scheme);
  if (end_of_scheme == std::string::npos ||
      (!equal_in_any_case(scheme, "http") && !equal_in_any_case(scheme, "https"))) {
    throw BadRequest(400, "the target is neither a path nor a URL");
  }
  const std::size_t start_of_host = end_of_scheme + 3;
  const std::size_t end_of_host = std::min(target.find_first_of("/?", start_of_host), target.size());
  std::string host = target.substr(start_of_host, end_of_host - start_of_host);
  if (host.empty() || !is_host(host)) throw BadRequest(400, "the host in the target is malformed");
  request.headers.erase("Host");
  request.headers.add("Host", std::move(host));
  target.erase(0, end_of_host);
  if (!target.starts_with('/')) target.insert(target.begin(), '/');
}

}  // namespace

void skip_empty_lines(InputBuffer& input) noexcept {
  while (input.bytes().starts_with(kLineEnd)) input.consume(kLineEnd.size());
}

void read_request(const RequestSource& source, http::Request& request, ReplyForm& form) {
  form = {};
  request.headers.clear();
  request.body.clear();
  const std::size_t header_size = await_header(source);
  RequestParser parser(request, form);
  parser.header_limit(static_cast<std::uint32_t>(header_size + source.max_header_size));  // the second is the trailer's
  parser.body_limit(source.max_body_size);
  if (!parse_some(parser, source.input, header_size)) throw BadRequest(400, "the header is malformed");
  parser.check_header();
  normalize_target(request);
  if (!parser.is_done() && parser.expects_continue() && source.input.empty()) source.send_continue();
  read_body(source, parser);
  form.keeps_alive = parser.keep_alive();
}

}  // namespace bobbin::detail
