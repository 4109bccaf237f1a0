#include "reports.hpp"

#include <fmt/format.h>

#include <bobbin/vthread/task_scope.hpp>

namespace shop {
namespace {

std::string build_report(std::uint64_t items, std::uint64_t customer) {
  return fmt::format(R"({{"items":{},"customer":{}}})", items, customer);
}

std::string fallback(Id order) { return fmt::format(R"({{"order":{},"fallback":true}})", order); }

}  // namespace

bobbin::Future<std::uint64_t> Reports::fetch_async(const char* table, Id id) {
  return bobbin::supply_async([=, this] { return inventory_.look_up(table, id); }, calls_);
}

bobbin::Future<std::string> Reports::as_chain(Id order) {
  return fetch_async("baskets", order)
      .then_compose([this](Id basket) { return fetch_async("items", basket); })
      .then_combine(fetch_async("customers", order), build_report)
      .or_timeout(limit_)  // also stops whichever call is still running
      .exceptionally([order](const std::exception_ptr&) { return fallback(order); });
}

std::string Reports::as_scope(Id order) try {
  bobbin::TaskScope scope({.name = "report", .timeout = limit_});
  auto items = scope.fork([&] { return inventory_.look_up("items", inventory_.look_up("baskets", order)); });
  auto customer = scope.fork([&] { return inventory_.look_up("customers", order); });
  scope.join();
  return build_report(items.get(), customer.get());
} catch (const std::runtime_error&) {
  return fallback(order);
}

}  // namespace shop
