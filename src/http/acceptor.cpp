#include "http/acceptor.hpp"

#include <netinet/in.h>
#include <netinet/ip.h>

#include <algorithm>
#include <utility>

#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/uncaught.hpp>

#include "http/connection.hpp"
#include "net/socket.hpp"
#include "park/real_time_pause.hpp"

namespace bobbin::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::ptrdiff_t kMostRefusalsAtOnce = 32;
constexpr std::size_t kLargestBacklog = 65'536;
constexpr Duration kPauseAfterFailure = 50ms;
constexpr Duration kLocalHandshakeTime = 10ms;
constexpr Duration kRemoteHandshakeTime = 250ms;

// Makes the socket silently drop each packet whose time to live is below `least`. Linux sends with 64, so MAXTTL drops
// them all. The IPv6 option fails, harmlessly, on an IPv4 socket.
void set_min_ttl(const SocketBase& socket, int least) noexcept {
  descriptor_of(socket.socket()).use([&](int number) {
    system_call(SYS_setsockopt, number, IPPROTO_IPV6, IPV6_MINHOPCOUNT, &least, sizeof least);
    return system_call(SYS_setsockopt, number, IPPROTO_IP, IP_MINTTL, &least, sizeof least);
  });
}

bool is_loopback(const SocketAddress& address) { return address.host.starts_with("127.") || address.host == "::1"; }

// One of the `max_connections` slots, which a connection holds while it is served.
class ConnectionSlot {
 public:
  ConnectionSlot(HttpService& service, Semaphore::Permit permit) noexcept
      : service_(&service), permit_(std::move(permit)) {
    ++service.counts.opened_connections;
  }
  ConnectionSlot(ConnectionSlot&& other) noexcept
      : service_(std::exchange(other.service_, nullptr)), permit_(std::move(other.permit_)) {}
  ConnectionSlot& operator=(ConnectionSlot&&) = delete;

  ~ConnectionSlot() {
    if (service_ == nullptr) return;
    ++service_->counts.closed_connections;
    if (service_->is_full.load(std::memory_order_relaxed)) service_->is_full.store(false, std::memory_order_relaxed);
  }

 private:
  HttpService* service_;
  Semaphore::Permit permit_;
};

}  // namespace

Acceptor::Acceptor(HttpService& service, TcpListener& listener)
    : service_(service),
      listener_(listener),
      slots_(as_permits(*service.options.max_connections)),
      refusals_(kMostRefusalsAtOnce) {}

void Acceptor::run(ExecutorService& threads) noexcept {
  try {
    accept_until_stopped(threads);
  } catch (const Cancelled&) {
  }
  const StopShield shield;
  service_.draining.request_stop(StopCause::kShutdown);  // first, so that idle connections give up their slots

  // Closing the listener would reset the clients in its backlog, whose requests may have been sent already. So the
  // backlog is accepted first, and new SYNs are dropped meanwhile so that it empties. Such a client retransmits and is
  // then refused, so it knows that nothing was served. A socket filter would need privileges on newer kernels.
  try {
    set_min_ttl(listener_, MAXTTL);
    listener_.set_timeout(Duration());
    accept_backlog(threads);
    pause_in_real_time(WaitReason::kSleep,
                       is_loopback(listener_.local_address()) ? kLocalHandshakeTime : kRemoteHandshakeTime);
    accept_backlog(threads);
  } catch (const Rejected&) {
    service_.has_lost_requests = true;  // the shutdown ran out of time with a connection accepted
  } catch (const std::exception&) {
    // The shutdown has run out of time and closed the listener, or there are no descriptors for the rest.
    if (pending_.is_open() || has_backlog(listener_)) service_.has_lost_requests = true;
  }
  pending_.close();
  listener_.close();
  threads.shutdown();
}

// While descriptors or memory are short, new connections wait in the backlog.
void Acceptor::accept_until_stopped(ExecutorService& threads) {
  for (bool was_failing = false;;) {
    try {
      pending_ = listener_.accept();
      admit_pending(threads, service_.options.connection_wait);
      was_failing = false;
    } catch (const Rejected&) {
      service_.has_lost_requests = true;
    } catch (const std::exception&) {
      this_thread::throw_if_stop_requested();
      if (!std::exchange(was_failing, true)) report_uncaught(std::current_exception());
      pause_in_real_time(WaitReason::kSleep, kPauseAfterFailure);
    }
  }
}

// The bound matters only where the system lacks IP_MINTTL, so that new connections keep coming.
void Acceptor::accept_backlog(ExecutorService& threads) {
  for (std::size_t accepted = 0; accepted < kLargestBacklog; ++accepted) {
    try {
      if (!pending_.is_open()) pending_ = listener_.accept();
      set_min_ttl(pending_, 0);  // it may have inherited the listener's
      admit_pending(threads, Duration::forever());
    } catch (const Timeout&) {
      return;
    } catch (const std::system_error&) {
      if (!listener_.is_open() || threads.stats().active == 0) throw;
      pause_in_real_time(WaitReason::kSleep, kPauseAfterFailure);  // connections that end will free descriptors
    }
  }
}

// The wait is counted from when the server filled up, and not for each connection. Otherwise a backlog behind idle
// connections would be refused one at a time, each after a wait of its own.
void Acceptor::admit_pending(ExecutorService& threads, Duration wait) {
  std::optional<Semaphore::Permit> permit = slots_.try_permit();
  if (!permit) {
    service_.is_full.store(true, std::memory_order_relaxed);
    full_since_ = std::min(full_since_, now());
    permit = slots_.try_permit_until(deadline_after(wait, full_since_));
  }
  HttpService& service = service_;
  if (permit) {
    full_since_ = kNever;
    threads.execute([&service, slot = ConnectionSlot(service, *std::move(permit)),
                     stream = std::move(pending_)]() mutable { serve_connection(service, std::move(stream)); });
    return;
  }
  Semaphore::Permit refusal = refusals_.permit();
  ++service.counts.refused_connections;
  threads.execute([&service, refusal = std::move(refusal), stream = std::move(pending_)]() mutable {
    refuse_connection(service, std::move(stream));
  });
}

}  // namespace bobbin::detail
