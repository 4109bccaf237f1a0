// oneTBB's arena as a pool, and its task groups.

#include <utility>

#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include "harness/harness.hpp"
#include "peers/cpp/pool_workloads.hpp"

namespace {

class ArenaPool {
 public:
  void post(auto task) { arena_.enqueue(std::move(task)); }

 private:
  // TBB counts the caller against its limit, and would otherwise keep one of the arena's slots for it.
  tbb::global_control limit_{tbb::global_control::max_allowed_parallelism, 3};
  tbb::task_arena arena_{2, 0};
};

bench::Checksum fibonacci(int n) {
  if (n < 2) return n;
  bench::Checksum forked = 0;
  tbb::task_group group;
  group.run([&] { forked = fibonacci(n - 1); });
  const bench::Checksum own = fibonacci(n - 2);
  group.wait();
  return forked + own;
}

void fork_join() {
  tbb::task_arena arena(2);  // The caller and one worker.
  bench::answer_runs([&] { return arena.execute([] { return fibonacci(35); }); });
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Workloads forking = {{.name = "fork_join", .main = fork_join}};
  return bench::run_named_workload(argc, argv, {bench::pool_workloads<ArenaPool>(), forking});
}
