#include "routes.hpp"

#include <chrono>

#include <fmt/format.h>

#include <bobbin/diag/metrics.hpp>
#include <bobbin/timer/with_timeout.hpp>

namespace shop {
namespace {

constexpr std::chrono::seconds kOrderLimit{5};

Response get_order(InventoryClient& inventory, Id id) {
  try {
    const std::uint64_t stock = bobbin::with_timeout(kOrderLimit, [&] { return inventory.look_up("stock", id); });
    return json_reply(fmt::format(R"({{"order":{},"in_stock":{}}})", id, stock));
  } catch (const bobbin::Timeout&) {
    return {.status = 504, .body = "the inventory did not answer in time\n"};
  } catch (const std::runtime_error& problem) {
    return {.status = 502, .body = fmt::format("the inventory failed: {}\n", problem.what())};
  }
}

Response get_metrics(Id /*none*/) {
  return {.body = bobbin::metrics_text(), .headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}};
}

}  // namespace

Handler order_routes(InventoryClient& inventory, Reports& reports) {
  return route({
      {"/orders/", [&](Id id) { return get_order(inventory, id); }},
      {"/reports/", [&](Id id) { return json_reply(reports.as_chain(id).get()); }},
      {"/scoped-reports/", [&](Id id) { return json_reply(reports.as_scope(id)); }},
      {.prefix = "/metrics", .get = get_metrics, .has_id = false},
  });
}

}  // namespace shop
