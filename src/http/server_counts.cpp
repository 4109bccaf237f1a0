#include "http/server_counts.hpp"

#include "base/platform_locals.hpp"

namespace bobbin::detail {

ServerCounts::Stripe& ServerCounts::own_stripe() noexcept { return stripes_[platform_locals().number % kStripes]; }

void ServerCounts::begin_request() noexcept {
  Stripe& stripe = own_stripe();
  const LockGuard guard(stripe.lock);
  ++stripe.requests.begun;
}

void ServerCounts::end_request(unsigned status, Duration length) noexcept {
  Stripe& stripe = own_stripe();
  const LockGuard guard(stripe.lock);
  Requests& requests = stripe.requests;
  ++requests.ended;
  requests.lengths.add(length);
  if (status == 0) ++requests.unanswered;
  if (status >= 400) ++(status >= 500 ? requests.server_errors : requests.client_errors);
  if (status == 503) ++requests.overloads;
  if (status == 504) ++requests.timeouts;
}

// A request may begin in one stripe and end in another. So all ends are read before any beginning, and then no request
// is seen to end without beginning.
ServerCounts::Requests ServerCounts::sum() const noexcept {
  Requests sum;
  for (const Stripe& stripe : stripes_) {
    const LockGuard guard(stripe.lock);
    const Requests& requests = stripe.requests;
    sum.ended += requests.ended;
    sum.client_errors += requests.client_errors;
    sum.server_errors += requests.server_errors;
    sum.overloads += requests.overloads;
    sum.timeouts += requests.timeouts;
    sum.unanswered += requests.unanswered;
    if (requests.ended > 0) sum.lengths += requests.lengths;
  }
  for (const Stripe& stripe : stripes_) {
    const LockGuard guard(stripe.lock);
    sum.begun += stripe.requests.begun;
  }
  return sum;
}

std::uint64_t ServerCounts::active_requests() const noexcept {
  const Requests requests = sum();
  return requests.begun - requests.ended;
}

std::vector<Metric> ServerCounts::measure(std::size_t max_connections) const {
  const Requests requests = sum();
  const std::uint64_t closed = closed_connections.load();
  const std::uint64_t opened = opened_connections.load();
  return {{"connections", "Connections that are being served.", opened - closed},
          {"max_connections", "The most connections that may be.", max_connections},
          {"active_requests", "Requests that are being read, handled or answered.", requests.begun - requests.ended},
          {"accepted_total", "Connections served.", opened},
          {"refused_total", "Connections that got 429 beyond max_connections.", refused_connections.load()},
          {"requests_total", "Requests that have ended, however that was.", requests.ended},
          {"client_errors_total", "Replies with a status from 400 to 499.", requests.client_errors},
          {"server_errors_total", "Replies with a status from 500 to 599.", requests.server_errors},
          {"overloads_total", "Replies with the status 503.", requests.overloads},
          {"timeouts_total", "Replies with the status 504.", requests.timeouts},
          {"unanswered_total", "Requests whose connection ended before the reply was sent.", requests.unanswered},
          {"request_time_seconds", "From a request's first byte until its reply was sent.", requests.lengths}};
}

}  // namespace bobbin::detail
