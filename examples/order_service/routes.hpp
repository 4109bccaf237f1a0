#pragma once

#include "http.hpp"
#include "inventory_client.hpp"

namespace shop {

/// What the order service does with a request, on whatever thread it is given. `inventory` must outlive it.
[[nodiscard]] Handler order_routes(InventoryClient& inventory);

}  // namespace shop
