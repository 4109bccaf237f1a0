#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/immovable.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// Calls `read` with the name of a virtual thread, which may be changing it. The caller keeps the thread alive.
void read_name(const ThreadContext& context, FunctionRef<void(std::string_view)> read);

[[nodiscard]] std::string copy_name(const ThreadContext& context);

/// Undoes, as it ends, what this_thread::set_name() did while it lived. A thread that serves one request after another
/// has a scope for each, or a request would appear under the name that the previous one set.
class [[nodiscard]] NameScope : Immovable {
 public:
  explicit NameScope(ThreadContext& context) noexcept
      : context_(context), outer_(context.name), owned_outer_(std::exchange(context.owns_name, false)) {}

  /// Also gives the thread a name, which outlives the scope.
  NameScope(ThreadContext& context, const std::string& name) noexcept;

  ~NameScope() {
    if (context_.name != outer_) [[unlikely]] {
      restore();
    }
    context_.owns_name = owned_outer_;
  }

 private:
  void restore() noexcept;

  ThreadContext& context_;
  const std::string* outer_;
  bool owned_outer_;
};

}  // namespace bobbin::detail
