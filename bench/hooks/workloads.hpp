#pragma once

#include "harness/harness.hpp"

namespace bench {

Workloads ready_call_workloads();
Workloads client_workloads();
Workloads allocating_thread_workloads();

}  // namespace bench
