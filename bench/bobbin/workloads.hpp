// One table for each file of workloads. main.cpp lists them.
#pragma once

#include "harness/harness.hpp"

namespace bench {

Workloads thread_workloads();
Workloads busy_workloads();
Workloads latency_workloads();
Workloads beside_workloads();
Workloads growth_workloads();
Workloads operation_workloads();
Workloads http_workloads();
Workloads pool_workloads();

}  // namespace bench
