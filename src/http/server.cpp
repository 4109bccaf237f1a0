#include <sys/resource.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <bobbin/future/promise.hpp>
#include <bobbin/http/server.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/vthread/scheduler.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "http/acceptor.hpp"
#include "timer/real_time_limit.hpp"

namespace bobbin {
namespace detail {
namespace {

// For the process's own files, the runtime's, and the connections that are being refused.
constexpr rlim_t kReservedDescriptors = 64;

constexpr std::chrono::seconds kTimeForIdleThreads{5};

std::size_t default_max_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t descriptors = std::min<rlim_t>(limit.rlim_cur, INT32_MAX);
  return std::max<std::size_t>((descriptors - std::min(descriptors / 2, kReservedDescriptors)) / 2, 1);
}

http::ServerOptions checked(http::ServerOptions options) {
  if (!options.max_connections) options.max_connections = default_max_connections();
  require(!options.tls || options.tls->is_server(), "ServerOptions::tls must be a TlsContext::server");
  require(options.request_timeout > Duration(), "ServerOptions::request_timeout must be above zero");
  require(options.max_requests >= 1, "ServerOptions::max_requests must be at least 1");
  require(*options.max_connections >= 1, "ServerOptions::max_connections must be at least 1");
  require(options.max_header_size >= 256 && options.max_header_size <= 1'048'576,
          "ServerOptions::max_header_size must be from 256 to 1,048,576");
  require(options.read_timeout > Duration(), "ServerOptions::read_timeout must be above zero");
  require(options.write_timeout > Duration(), "ServerOptions::write_timeout must be above zero");
  require(options.idle_timeout > Duration(), "ServerOptions::idle_timeout must be above zero");
  require(!options.host.empty(), R"(ServerOptions::host must not be empty; every address is "::")");
  return options;
}

}  // namespace

class HttpServerCore {
 public:
  HttpServerCore(http::ServerOptions options, http::Handler handler)
      : service_{.options = checked(std::move(options)), .handler = std::move(handler)},
        listener_(TcpListener::bind(service_.options.host, service_.options.port, service_.options.listen)),
        port_(listener_.port()),
        threads_({.name = service_.options.name,
                  .thread = service_.options.thread,
                  .scheduler = service_.options.scheduler}),
        component_({"http::Server", "http_server"}, service_.options.name, this,
                   [this] { return service_.counts.measure(*service_.options.max_connections); }) {
    Promise<void> begun;
    Future<void> has_begun = begun.get_future();
    auto accept = [this, begun = std::move(begun)] {
      begun.complete();
      acceptor_.run(threads_);
    };
    ThreadOptions thread{.name = threads_.name() + "-acceptor"};
    Scheduler* scheduler = service_.options.scheduler;
    accepting_ = scheduler != nullptr ? scheduler->start(std::move(thread), std::move(accept))
                                      : start_virtual_thread(std::move(thread), std::move(accept));
    has_begun.join();  // throws if the thread got no stack; otherwise nothing would ever end the server
  }

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

  void shutdown() noexcept {
    service_.draining.request_stop(StopCause::kShutdown);
    accepting_.request_stop();
  }

  bool shutdown_within(Duration limit) {
    std::atomic<bool>& has_lost = service_.has_lost_requests;
    shutdown();
    try {
      if (threads_.await_termination(limit)) return !has_lost;
    } catch (const Cancelled&) {
      // The request is sticky, so the caller's next wait sees it.
    }
    if (service_.counts.active_requests() > 0 || has_backlog(listener_)) has_lost = true;
    listener_.close();
    if (!threads_.shutdown_now().empty()) has_lost = true;

    // With no request active, the threads run no user code and end at once. Each sets the flag if it lost data.
    const StopShield shield;
    const auto await_threads = [this] { static_cast<void>(threads_.await_termination(Duration::forever())); };
    if (has_lost || !within_real_time(kTimeForIdleThreads, await_threads)) return false;
    accepting_.join();
    return !has_lost;
  }

  void close(Duration limit) {
    shutdown_within(limit);
    accepting_.join();
    threads_.close();
  }

 private:
  HttpService service_;
  TcpListener listener_;
  const std::uint16_t port_;
  Acceptor acceptor_{service_, listener_};
  VirtualThreadExecutor threads_;
  Component component_;
  VirtualThread accepting_;
};

}  // namespace detail

namespace http {

Server::Server(ServerOptions options, Handler handler) {
  detail::require(handler != nullptr, "an http::Server's handler must not be empty");
  core_ = std::make_unique<detail::HttpServerCore>(std::move(options), std::move(handler));
}

Server::Server(Server&& other) noexcept : core_(std::move(other.core_)) {}

Server& Server::operator=(Server&& other) noexcept {
  if (this == &other) return *this;
  end(false);
  core_ = std::move(other.core_);
  return *this;
}

Server::~Server() { end(std::uncaught_exceptions() > exceptions_at_start_); }

// `core_` stays until the last handler has ended, since those may call port() and shutdown().
void Server::end(bool is_unwinding) noexcept {
  if (core_ == nullptr) return;
  if (detail::is_forked_child()) {
    std::ignore = core_.release();  // its threads do not exist in the child
    return;
  }
  core_->close(is_unwinding ? Duration() : Duration::forever());
}

detail::HttpServerCore& Server::core() const {
  if (core_ == nullptr) throw std::logic_error("the http::Server has been moved from");
  return *core_;
}

std::uint16_t Server::port() const { return core().port(); }

void Server::shutdown() { core().shutdown(); }

bool Server::shutdown_within(Duration limit) { return core().shutdown_within(limit); }

}  // namespace http
}  // namespace bobbin
