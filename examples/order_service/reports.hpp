#pragma once

#include <cstdint>
#include <string>

#include <bobbin/future/future.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "inventory_client.hpp"

namespace shop {

/// A report takes three calls to the inventory: an order's basket, then that basket's items, and meanwhile the
/// customer. If one fails or `limit` passes, the others are abandoned and the report is a fallback. Thread-safe.
class Reports {
 public:
  Reports(InventoryClient& inventory, bobbin::Duration limit) : inventory_(inventory), limit_(limit) {}

  // The same report, as JSON, written in two ways.
  [[nodiscard]] bobbin::Future<std::string> as_chain(Id order);
  [[nodiscard]] std::string as_scope(Id order);

 private:
  [[nodiscard]] bobbin::Future<std::uint64_t> fetch_async(const char* table, Id id);

  InventoryClient& inventory_;
  bobbin::Duration limit_;
  bobbin::VirtualThreadExecutor calls_{{.name = "report-calls"}};
};

}  // namespace shop
