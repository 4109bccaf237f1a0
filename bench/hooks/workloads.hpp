#pragma once

#include "harness/harness.hpp"

namespace bench {

Workloads ready_call_workloads();
Workloads client_workloads();

}  // namespace bench
