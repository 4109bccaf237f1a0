// This program is linked three times: with the hooks, with the hooks and jemalloc, and on plain glibc.

#include "workloads.hpp"

int main(int argc, char** argv) {
  return bench::run_named_workload(
      argc, argv, {bench::ready_call_workloads(), bench::client_workloads(), bench::allocating_thread_workloads()});
}
