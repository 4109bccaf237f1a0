#include <bobbin/base/errors.hpp>
#include <bobbin/task/detail/bindings.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

const Binding* Binding::find(std::uint64_t key) noexcept {
  const Binding* binding = current_context().bindings;
  while (binding != nullptr && binding->key_ != key) binding = binding->outer_;
  return binding;
}

void Binding::release(Binding* binding) noexcept {
  // Acquire and release order every reader before the destructor.
  while (binding != nullptr && binding->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete std::exchange(binding, binding->outer_);
  }
}

CapturedBindings::CapturedBindings() noexcept : CapturedBindings(current_context().bindings) {}

// An outer binding for the same key can never be seen through the new one. Leaving it out keeps a task that rebinds and
// resubmits itself for ever from piling them up.
BindingScope::BindingScope(std::uint64_t key, Binding* fresh) noexcept
    : inner_(fresh), outer_(std::exchange(current_context().bindings, fresh)) {
  Binding* visible = outer_ != nullptr && outer_->key_ == key ? outer_->outer_ : outer_;
  fresh->key_ = key;
  fresh->outer_ = visible != nullptr ? visible->retain() : nullptr;
}

BindingScope::BindingScope(const CapturedBindings& captured) noexcept
    : inner_(captured.innermost() != nullptr ? captured.innermost()->retain() : nullptr),
      outer_(std::exchange(current_context().bindings, inner_)) {}

BindingScope::~BindingScope() {
  current_context().bindings = outer_;
  Binding::release(inner_);
}

std::uint64_t BindingKey::claim() const noexcept {
  // Relaxed throughout: a key is only a number, and whoever inherits a binding is ordered after its making.
  static constinit std::atomic<std::uint64_t> last_key{0};
  std::uint64_t key = peek();
  if (key != 0) return key;
  const std::uint64_t fresh = last_key.fetch_add(1, std::memory_order_relaxed) + 1;
  return key_.compare_exchange_strong(key, fresh, std::memory_order_relaxed) ? fresh : key;
}

void throw_unbound() { throw Error("ScopedValue::get: no value is bound; call it inside where()"); }

}  // namespace bobbin::detail
