#pragma once

#include <memory>
#include <new>

#include <bobbin/base/detail/block_cache.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

/// While it lives, `child` stops with `parent`, which may be null.
class [[nodiscard]] StopFollower : Immovable {
 public:
  StopFollower(StopState& child, StopState* parent) noexcept {
    if (parent != nullptr) connect(child, *parent);
  }

  ~StopFollower() {
    if (link_ != nullptr) disconnect();
  }

 private:
  struct Link final : BlockAllocated {  // on the heap: other threads use it while the stack may be compacted
    explicit Link(StopState& child) noexcept : link(child) {}
    StopLink link;
  };

  [[gnu::noinline]] void connect(StopState& child, StopState& parent) noexcept {
    try {
      link_ = new Link(child);
    } catch (const std::bad_alloc&) {
      current_context().shares_stack = true;
      link_ = ::new (&inline_link) Link(child);
    }
    link_->link.listen_to(parent);
  }

  [[gnu::noinline]] void disconnect() noexcept { link_ == &inline_link ? std::destroy_at(link_) : delete link_; }

  Link* link_ = nullptr;
  union {
    Link inline_link;  // for when there is no memory
  };
};

}  // namespace bobbin::detail
