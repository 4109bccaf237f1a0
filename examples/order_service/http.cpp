// The only file that knows Boost.Beast. Its blocking calls need nothing but a stream that blocks.

#include "http.hpp"

#include <array>
#include <span>
#include <utility>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <bobbin/base/errors.hpp>

namespace shop {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::beast::error_code;

constexpr std::uint32_t kLargestHeader = 8 * 1024;
constexpr std::size_t kLargestBody = 16'384;
constexpr std::size_t kLargestMessage = 32'768;  // Beast's limits miss trailers, and fields that come one by one
constexpr std::size_t kFirstRead = 512;
constexpr unsigned kHttp11 = 11;

// Beast's SyncStream over a TcpStream, for one message. bobbin's exceptions, Cancelled too, pass through Beast.
class BeastStream {
 public:
  explicit BeastStream(bobbin::TcpStream& stream) : stream_(stream) {}

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    if (bytes_read_ > kLargestMessage) throw BadMessage(413, "the message is too large");
    const asio::mutable_buffer first = *asio::buffer_sequence_begin(buffers);
    const std::size_t size = stream_.read(std::span(static_cast<char*>(first.data()), first.size()));
    error = size == 0 ? asio::error::eof : error_code();
    bytes_read_ += size;
    return size;
  }

  // Joins the pieces, so that a message is one system call and one packet.
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    std::string bytes(asio::buffer_size(buffers), '\0');
    asio::buffer_copy(asio::buffer(bytes), buffers);
    stream_.write_all(bytes);
    error = {};
    return bytes.size();
  }

  // Beast asks that these exist, and never calls them.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);

 private:
  bobbin::TcpStream& stream_;
  std::size_t bytes_read_ = 0;
};

template <bool is_request>
auto read_message(bobbin::TcpStream& stream, boost::beast::flat_buffer& unread) {
  http::parser<is_request, http::string_body> parser;
  parser.header_limit(kLargestHeader);
  parser.body_limit(kLargestBody);
  BeastStream source(stream);
  error_code error;
  http::read(source, unread, parser, error);
  if (error == http::error::header_limit) throw BadMessage(431, "the header is too large");
  if (error == http::error::body_limit) throw BadMessage(413, "the body is too large");
  if (error) throw BadMessage(400, error.message());
  return parser.release();
}

template <class Message>
void write_message(bobbin::TcpStream& stream, const Message& message) {
  BeastStream sink(stream);
  http::write(sink, message);
}

}  // namespace

struct HttpConnection::State {
  bobbin::TcpStream stream;
  boost::beast::flat_buffer unread{};
  unsigned version = kHttp11;  // of the request being answered
  bool is_head = false;
};

HttpConnection::HttpConnection(bobbin::TcpStream stream) : state_(new State{.stream = std::move(stream)}) {
  state_->stream.set_no_delay(true);
}

HttpConnection::HttpConnection(HttpConnection&& other) noexcept = default;
HttpConnection& HttpConnection::operator=(HttpConnection&& other) noexcept = default;
HttpConnection::~HttpConnection() = default;

bool HttpConnection::await_message(bobbin::Duration limit) {
  if (state_->unread.size() > 0) return true;
  const asio::mutable_buffer room = state_->unread.prepare(kFirstRead);
  state_->stream.set_timeout(limit);
  try {
    state_->unread.commit(state_->stream.read(std::span(static_cast<char*>(room.data()), room.size())));
  } catch (const bobbin::Timeout&) {
  }
  state_->stream.set_timeout(bobbin::Duration::forever());
  return state_->unread.size() > 0;
}

Request HttpConnection::read_request() {
  state_->is_head = false;
  const auto message = read_message<true>(state_->stream, state_->unread);
  state_->version = message.version();
  state_->is_head = message.method() == http::verb::head;
  if (message.version() == kHttp11 && message.count(http::field::host) != 1) {
    throw BadMessage(400, "expected one Host field");
  }
  return {.method = message.method_string(), .target = message.target(), .keep_alive = message.keep_alive()};
}

Response HttpConnection::read_response() {
  auto message = read_message<false>(state_->stream, state_->unread);
  return {.status = message.result_int(), .body = std::move(message.body()), .keep_alive = message.keep_alive()};
}

void HttpConnection::write(const Request& request) {
  http::request<http::string_body> message(http::string_to_verb(request.method), request.target, kHttp11);
  message.set(http::field::host, "localhost");
  message.keep_alive(request.keep_alive);
  write_message(state_->stream, message);
}

void HttpConnection::write(const Response& response) {
  http::response<http::string_body> message(http::int_to_status(response.status), state_->version);
  const char* const usual_type = response.status == 200 ? "application/json" : "text/plain";
  message.set(http::field::content_type, response.content_type != nullptr ? response.content_type : usual_type);
  if (response.status == 405) message.set(http::field::allow, "GET, HEAD");
  message.keep_alive(response.keep_alive);
  message.content_length(response.body.size());
  if (!state_->is_head) message.body() = response.body;
  write_message(state_->stream, message);
}

void HttpConnection::hang_up() {
  state_->stream.shutdown_write();
  std::array<char, kFirstRead> ignored{};
  while (state_->stream.read(ignored) > 0) {
  }
}

}  // namespace shop
