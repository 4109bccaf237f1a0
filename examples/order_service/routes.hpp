#pragma once

#include "inventory_client.hpp"
#include "reports.hpp"

namespace shop {

/// What the order service does with a request, on whatever thread it is given. Both arguments must outlive it.
[[nodiscard]] Handler order_routes(InventoryClient& inventory, Reports& reports);

}  // namespace shop
