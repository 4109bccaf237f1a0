// bobbin's side of the benchmarks, with default options throughout. The driver sets BOBBIN_CARRIERS.

#include "workloads.hpp"

int main(int argc, char** argv) {
  const std::vector<bench::Workloads> tables = {
      bench::thread_workloads(), bench::busy_workloads(),      bench::latency_workloads(), bench::beside_workloads(),
      bench::growth_workloads(), bench::operation_workloads(), bench::http_workloads(),    bench::pool_workloads(),
  };
  return bench::run_named_workload(argc, argv, tables);
}
