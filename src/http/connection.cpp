#include "http/connection.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include <bobbin/park/sleep.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/trace/span.hpp>

#include "base/clock.hpp"
#include "http/reply_writer.hpp"
#include "http/transport.hpp"
#include "task/thread_name.hpp"
#include "timer/real_time_limit.hpp"
#include "trace/event_demand.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

// A connection that is to be closed first answers the requests that it has already read, up to this many.
constexpr int kMostLastRequests = 64;

constexpr std::size_t kBytesPerWriteTimeout = 1'048'576;

// Without this minimum, one client too many would have every connection closed after each reply.
constexpr Duration kTimeBeforeEviction = 500ms;

constexpr Duration kLinger = 2s;
constexpr Duration kTimeToRefuse = 5s;
constexpr Duration kWaitForRefusedHandshake = 1s;
constexpr Duration kWaitForRefusedRequest = 100ms;

// The query is left out, since it may hold a secret.
std::string name_of_span(const http::Request& request) {
  return request.method + ' ' + request.target.substr(0, request.target.find('?'));
}

class CountedRequest : Immovable {
 public:
  explicit CountedRequest(ServerCounts& counts) noexcept : counts_(counts) { counts.begin_request(); }
  ~CountedRequest() { counts_.end_request(status, now() - start); }

  const Deadline start = now();
  unsigned status = 0;  // once the reply has been sent

 private:
  ServerCounts& counts_;
};

// A connection's own copy of the server's `draining` stop state. Without it, every wait would take that shared lock.
struct DrainFollower {
  explicit DrainFollower(StopState& draining) noexcept { link.listen_to(draining); }

  StopState stop;
  StopLink link{stop};
};

// The thread's own task is stopped only when a shutdown runs out of time. The start of a shutdown must interrupt only
// the wait for a request, so only that wait runs under `draining_`, and the rest rebinds `task_`. `draining_` is the
// outer binding because a thread takes no lock to wait again under a state that has stayed bound.
class HttpConnection {
 public:
  HttpConnection(HttpService& service, TcpStream stream)
      : service_(service),
        options_(service.options),
        request_{.peer = stream.peer_address()},
        transport_(std::move(stream)),
        draining_(std::make_unique<DrainFollower>(service.draining)) {}

  void serve() {
    bool has_sent_close = false;
    try {
      has_sent_close = answer_requests();
      if (has_sent_close || transport_.has_unsent()) transport_.linger(kLinger, options_.write_timeout);
    } catch (const Cancelled&) {
      if (transport_.has_unsent() || (!has_sent_close && transport_.has_unread())) service_.has_lost_requests = true;
      throw;
    }
  }

 private:
  // Returns whether the last reply said that the connection ends.
  bool answer_requests() {
    const StopBinding between_requests(&draining_->stop);
    if (options_.tls) {
      if (!await_client(options_.read_timeout, [&](Duration limit) { transport_.await_input(limit); })) return false;
      const StopBinding in_handshake(task_);
      request_.peer_subject = transport_.start_tls(*options_.tls);
    }
    for (Duration limit = options_.read_timeout; await_request(limit); limit = options_.idle_timeout) {
      if (!answer_request()) return true;
    }
    return false;
  }

  // Runs `wait`, and returns false if that throws Timeout after the limit that it is given.
  template <class Wait>
  bool await_client(Duration limit, const Wait& wait) try {
    try {
      wait(limit);
    } catch (const Cancelled&) {
      const StopBinding in_grace(task_);
      // The client knows nothing of the shutdown, so closing at once would lose a request that it is about to send.
      // The grace may end before this thread gets to run, so check for input once more.
      if (!within_real_time(options_.drain_grace, [&] { wait(limit); })) wait(Duration());
    }
    return true;
  } catch (const Timeout&) {
    return false;
  }

  bool read_more(Duration limit) {
    const std::size_t size = transport_.read(input_.room(), limit);
    input_.commit(size);
    return size > 0;
  }

  // Returns false if the client has closed the connection, or stayed silent.
  bool await_request(Duration limit) {
    skip_empty_lines(input_);
    if (!input_.empty() || (options_.tls && has_answered_)) {
      // A client that pipelines never makes this thread wait, so it would keep its carrier for a whole slice. Under
      // TLS, the next request may already be in the stream's buffer.
      this_thread::yield();
      if (!input_.empty()) return true;
    }
    input_.shrink();
    const auto await_bytes = [&] {
      return await_client(limit, [&](Duration time) { read_more(time); }) && !input_.empty();
    };
    if (!await_bytes()) return false;
    skip_empty_lines(input_);  // some clients add one to a body, and it begins no request
    return !input_.empty() || await_bytes();
  }

  // Returns whether the connection stays open.
  bool answer_request() {
    const StopBinding in_request(task_);
    __builtin_prefetch(task_);  // other threads' requests have pushed it out of the cache
    const NameScope name_of_request(current_context());
    CountedRequest counted(service_.counts);
    ReplyForm form;
    const http::Response response = read_and_handle(deadline_after(options_.read_timeout, counted.start), form);
    form.keeps_alive = form.keeps_alive && !asks_to_close(response.headers) && !must_close() &&
                       !(form.is_http_1_0 && asks_to_close(request_.headers));
    send(response, form);
    counted.status = response.status;
    has_answered_ = true;
    // An idle connection then holds little, and the next request gets memory that is still in the processor's cache.
    request_.headers = {};
    std::string().swap(request_.body);
    return form.keeps_alive;
  }

  http::Response read_and_handle(Deadline deadline, ReplyForm& form) try {
    try {
      const auto read = [&] { return read_more(time_until(deadline)); };
      const auto read_in_time = [&] { return now() < deadline ? read() : throw Timeout("the request is late"); };
      const auto send_continue = [&] { transport_.write_all("HTTP/1.1 100 Continue\r\n\r\n", options_.write_timeout); };
      read_request({input_, read_in_time, send_continue, options_.max_header_size, options_.max_body_size}, request_,
                   form);
    } catch (const BadRequest& problem) {
      return error_reply(problem.status, problem.what());
    } catch (const Timeout&) {
      return error_reply(408, "the request took too long to arrive");
    }
    this_thread::throw_if_stop_requested();
    const Span span(is_wanted(EventKind::kSpan) ? name_of_span(request_) : std::string());
    return service_.handle(request_);
  } catch (const Cancelled&) {
    service_.has_lost_requests = true;
    form.keeps_alive = false;
    return error_reply(503);
  }

  bool must_close() noexcept {
    const bool is_evicted = service_.is_full.load(std::memory_order_relaxed) && now() >= evictable_at_;
    if (!is_evicted && !draining_->stop.stop_requested()) return false;
    return input_.empty() || ++last_requests_ > kMostLastRequests;
  }

  // Once the shutdown has run out of time, send as much of the reply as fits without waiting.
  void send(const http::Response& response, const ReplyForm& form) {
    Duration limit = options_.write_timeout;
    std::optional<StopShield> shield;
    if (this_thread::stop_requested()) {
      shield.emplace();
      limit = Duration();
    }
    auto [head, rest] = writer_.write(response, form);
    transport_.write_all(head, limit);
    for (; !rest.empty(); rest.remove_prefix(std::min(rest.size(), kBytesPerWriteTimeout))) {
      transport_.write_all(rest.substr(0, kBytesPerWriteTimeout), limit);
    }
  }

  HttpService& service_;
  const http::ServerOptions& options_;
  http::Request request_;
  Transport transport_;
  InputBuffer input_;
  ReplyWriter writer_;
  // Early enough for a waiting connection to get the slot before `connection_wait` has passed.
  const Deadline evictable_at_ =
      deadline_after(std::min<Duration>(options_.connection_wait.nanoseconds() / 2, kTimeBeforeEviction));
  bool has_answered_ = false;
  StopState* const task_ = current_stop_state();
  int last_requests_ = 0;
  const std::unique_ptr<DrainFollower> draining_;  // on the heap, since the stack may be compacted
};

void ignore_client_errors(FunctionRef<void()> body) {
  try {
    body();
  } catch (const Timeout&) {
    // The client has stopped reading, or has stalled in its handshake.
  } catch (const std::system_error&) {
    // The client has gone, or does not speak TLS.
  }
}

}  // namespace

void serve_connection(HttpService& service, TcpStream stream) {
  ignore_client_errors([&] {
    stream.set_no_delay(true);
    HttpConnection(service, std::move(stream)).serve();
  });
}

void refuse_connection(HttpService& service, TcpStream stream) {
  Transport transport(std::move(stream));
  ignore_client_errors([&] {
    // Some clients drop a reply that comes before their request has left.
    const Duration input_wait = service.options.tls ? kWaitForRefusedHandshake : kWaitForRefusedRequest;
    const bool has_input = within_real_time(input_wait, [&] { transport.await_input(Duration::forever()); });
    if (service.options.tls && !has_input) return;
    const bool has_answered = within_real_time(kTimeToRefuse, [&] {
      if (service.options.tls) {
        transport.start_tls(*service.options.tls);
        char first = 0;
        static_cast<void>(transport.read({&first, 1}, Duration::forever()));
      }
      http::Response reply = error_reply(429, "the server has too many connections");
      reply.headers.add("Retry-After", "1");
      transport.write_all(ReplyWriter().write(reply, {}).head, Duration::forever());
    });
    if (has_answered) transport.linger(kWaitForRefusedRequest, Duration());
  });
}

}  // namespace bobbin::detail
