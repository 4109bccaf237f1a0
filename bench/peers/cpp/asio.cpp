// Boost.Asio's thread pool.

#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "harness/harness.hpp"
#include "peers/cpp/pool_workloads.hpp"

namespace {

class AsioPool {
 public:
  void post(auto task) { boost::asio::post(pool_, std::move(task)); }

 private:
  boost::asio::thread_pool pool_{2};
};

}  // namespace

int main(int argc, char** argv) { return bench::run_named_workload(argc, argv, {bench::pool_workloads<AsioPool>()}); }
