#include <tuple>

#include <bobbin/base/errors.hpp>
#include <bobbin/task/detail/bindings.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {

const BoundValue* Binding::find(std::uint64_t key) noexcept {
  const Binding* binding = current_context().bindings;
  while (binding != nullptr && binding->key_ != key) binding = binding->outer_;
  return binding != nullptr ? binding->value_ : nullptr;
}

Binding::Binding(std::uint64_t key, BoundValue& value) noexcept : key_(key), value_(&value) {
  value.references_.fetch_add(1, std::memory_order_relaxed);  // it is new, or another link keeps it alive
}

Binding::~Binding() {
  if (value_->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete value_;
}

// The links in front of a hidden value are copied, so that the new list does not lead to it. Otherwise a task that
// rebinds and resubmits itself would keep every value that it has ever had.
Binding* Binding::bind(std::uint64_t key, std::unique_ptr<BoundValue> value, Binding* outer) {
  const Binding* hidden = outer;
  while (hidden != nullptr && hidden->key_ != key) hidden = hidden->outer_;
  std::unique_ptr<Binding, decltype(&release)> head(new Binding(key, *value), release);
  std::ignore = value.release();
  Binding* last = head.get();
  if (hidden != nullptr) {
    for (; outer != hidden; outer = outer->outer_) last = last->outer_ = new Binding(outer->key_, *outer->value_);
    outer = hidden->outer_;
  }
  if (outer != nullptr) last->outer_ = outer->retain();
  return head.release();
}

void Binding::release(Binding* binding) noexcept {
  // Acquire and release order every reader before the destructor.
  while (binding != nullptr && binding->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    delete std::exchange(binding, binding->outer_);
  }
}

CapturedBindings::CapturedBindings() noexcept : CapturedBindings(current_context().bindings) {}

BindingScope::BindingScope(std::uint64_t key, std::unique_ptr<BoundValue> value)
    : inner_(Binding::bind(key, std::move(value), current_context().bindings)),
      outer_(std::exchange(current_context().bindings, inner_)) {}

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
  const std::uint64_t new_key = last_key.fetch_add(1, std::memory_order_relaxed) + 1;
  return key_.compare_exchange_strong(key, new_key, std::memory_order_relaxed) ? new_key : key;
}

void throw_unbound() { throw Error("ScopedValue::get: no value is bound; call it inside where()"); }

}  // namespace bobbin::detail
