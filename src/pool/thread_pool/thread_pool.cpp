#include <stdexcept>

#include <bobbin/pool/thread_pool.hpp>

#include "pool/thread_pool/pool_core.hpp"

namespace bobbin {

using detail::PoolCore;

namespace {

// For a call that starts workers: the first may finish a job at once, after which the owner may destroy the pool.
std::shared_ptr<PoolCore> keep(detail::ServiceCore& core) {
  return std::static_pointer_cast<PoolCore>(core.shared_from_this());
}

}  // namespace

ThreadPool::ThreadPool(ThreadPoolOptions options) : ExecutorService(std::make_shared<PoolCore>(std::move(options))) {}

void ThreadPool::accept(Job& job, Priority priority) {
  if (job) detail::node_of(job).priority = priority.level;
  ExecutorService::accept(job);
}

void ThreadPool::resize(std::size_t core_size, std::size_t max_size) {
  if (!is_resizable_) throw std::logic_error("a single_thread_executor cannot be resized: it promises an order");
  keep(core())->resize(core_size, max_size);
}

void ThreadPool::set_keep_alive(Duration keep_alive) { static_cast<PoolCore&>(core()).set_keep_alive(keep_alive); }

std::size_t ThreadPool::prestart_core_threads() {
  const auto kept = keep(core());
  std::size_t started = 0;
  while (kept->start_core_thread()) ++started;
  return started;
}

ThreadPool fixed_thread_pool(std::size_t threads) {
  if (threads == 0) throw std::invalid_argument("fixed_thread_pool: threads must be at least 1");
  return ThreadPool({.core_size = threads});
}

ThreadPool cached_thread_pool() { return ThreadPool({.core_size = 0, .max_size = kUnbounded, .queue_capacity = 0}); }

ThreadPool single_thread_executor() {
  ThreadPool pool = fixed_thread_pool(1);
  pool.is_resizable_ = false;
  return pool;
}

}  // namespace bobbin
