#include "task/executor_label.hpp"

#include <functional>
#include <new>
#include <set>
#include <string>

#include <bobbin/base/detail/lock.hpp>

#include "base/fork_guard.hpp"
#include "task/thread_context.hpp"
#include "trace/platform_threads.hpp"

namespace bobbin::detail {
namespace {

using Labels = std::set<std::string, std::less<>>;

constexpr std::size_t kMostLabels = 4096;

constinit Lock labels_lock;
constinit Labels* labels BOBBIN_GUARDED_BY(labels_lock) = nullptr;  // never destroyed

}  // namespace

const char* make_executor_label(std::string_view text) noexcept try {
  if (is_forked_child()) return nullptr;
  text = text.substr(0, kLongestPublishedName);
  const LockGuard guard(labels_lock);
  if (labels == nullptr) labels = new Labels;
  if (const auto known = labels->find(text); known != labels->end()) return known->c_str();
  return labels->size() < kMostLabels ? labels->emplace(text).first->c_str() : nullptr;
} catch (const std::bad_alloc&) {
  return nullptr;
}

void set_executor_label(const char* label) noexcept {
  ThreadContext& context = current_context();
  context.executor.store(label, std::memory_order_release);  // carries the text to a sampler
  if (!context.is_virtual) publish_platform_executor(label);
}

}  // namespace bobbin::detail
