#include <algorithm>
#include <atomic>
#include <memory>

#include <bobbin/base/errors.hpp>
#include <bobbin/pool/fork.hpp>
#include <bobbin/pool/parallel_for.hpp>
#include <bobbin/task/uncaught.hpp>

#include "base/caught_failure.hpp"
#include "base/failure.hpp"
#include "pool/stealing/stealing_worker.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kChunksPerThread = 8;  // enough to even out chunks of unequal cost

class ParallelLoop {
 public:
  ParallelLoop(std::size_t grain, FunctionRef<void(std::size_t, std::size_t)> run) noexcept
      : grain_(grain), run_(run) {}

  void run(std::size_t count) {
    {
      link_.follow_current_task();
      const StopBinding binding(&stop_);
      split(0, count);
    }
    stop_.pass_cut_to(current_stop_state());
    if (error_) std::rethrow_exception(error_);
    if (is_incomplete_ || stop_.has_cut()) throw Cancelled(stop_.cause());
  }

 private:
  void split(std::size_t begin, std::size_t end) noexcept try {
    if (stop_.stop_requested()) {
      is_incomplete_ = true;
    } else if (end - begin <= grain_) {
      run_(begin, end);
    } else {
      const std::size_t middle = begin + ((end - begin) / 2);
      auto upper_half = fork([=, this] { split(middle, end); });
      split(begin, middle);
      upper_half.join();
    }
  } catch (...) {
    fail(caught_failure());
  }

  void fail(const std::exception_ptr& error) noexcept {
    is_incomplete_ = true;
    const bool is_cancelled = is_cancellation(error);
    if (!is_cancelled && !stop_.has_cut()) {
      if (has_failed_.exchange(true)) {
        report_uncaught(error);
      } else {
        error_ = error;
      }
    }
    stop_.request_stop(is_cancelled ? cause_of(error) : StopCause::kSiblingFailed);
  }

  std::size_t grain_;
  FunctionRef<void(std::size_t, std::size_t)> run_;
  StopState stop_;
  StopLink link_{stop_};
  std::atomic<bool> is_incomplete_{false};
  std::atomic<bool> has_failed_{false};
  std::exception_ptr error_;  // the first to fail writes it, and the joins carry it back
};

}  // namespace

void for_each_chunk(std::size_t count, ParallelForOptions options, FunctionRef<void(std::size_t, std::size_t)> run) {
  current_context().shares_stack = true;
  const std::size_t threads = current_worker != nullptr ? current_worker->pool.parallelism()  //
                                                        : common_core().parallelism() + 1;
  const std::size_t grain = options.grain != 0 ? options.grain : count / (threads * kChunksPerThread);
  ParallelLoop(std::max<std::size_t>(grain, 1), run).run(count);
}

}  // namespace bobbin::detail
