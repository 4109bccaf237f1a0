// This program is linked twice: with the hooks, and on plain glibc.

#include "workloads.hpp"

int main(int argc, char** argv) {
  return bench::run_named_workload(argc, argv, {bench::ready_call_workloads(), bench::client_workloads()});
}
