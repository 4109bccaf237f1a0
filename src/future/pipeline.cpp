#include <memory>

#include <bobbin/future/detail/pipeline.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

void destroy_first_step(Step& step, Pipeline::Storage storage) noexcept {
  storage == Pipeline::Storage::kOwnBlock ? delete &step : std::destroy_at(&step);
}

Step& step_at(std::byte* place) noexcept { return *std::launder(reinterpret_cast<Step*>(place)); }

const Binding* current_bindings() noexcept {
  const ThreadContext* context = own_context();
  return context != nullptr ? context->bindings : nullptr;
}

}  // namespace

Pipeline::Pipeline(Storage storage) noexcept
    : Stage(StageKind::kApply, kPipeline), bindings_at_start_(current_bindings()), first_storage_(storage) {
  borrows_source_ = storage == Storage::kOverflowOfSource;
}

Pipeline::~Pipeline() {
  destroy_steps_before(end_);
  if (overflow_ != nullptr) free_block(overflow_, kOverflowBytes);
}

Node* Pipeline::start(Node* source, Step& step, Storage storage) try {
  return (new Pipeline(storage))->start(source, step);
} catch (...) {
  destroy_first_step(step, storage);
  source->release();
  throw;
}

Pipeline& Pipeline::make() { return *new Pipeline(Storage::kInlineBuffer); }

Node* Pipeline::start(Node* source, Step& step) noexcept {
  first_ = &step;
  return Stage::start(source);
}

void* Pipeline::room_in(Node& source, std::size_t size) {
  if (!source.is_pipeline()) return nullptr;
  auto& pipeline = static_cast<Pipeline&>(source);
  const bool is_closed = pipeline.filled_.load(std::memory_order_relaxed) >= kClosed;  // a hint: try_append() decides
  if (is_closed || pipeline.used_ + size > kOverflowBytes || current_bindings() != pipeline.bindings_at_start_)
    return nullptr;
  if (pipeline.overflow_ == nullptr) return pipeline.allocate_overflow(size);
  return pipeline.overflow_ + std::exchange(pipeline.used_, pipeline.used_ + size);
}

void* Pipeline::allocate_overflow(std::size_t used) {
  overflow_ = static_cast<std::byte*>(allocate_block(kOverflowBytes));
  used_ = used;
  return overflow_;
}

// `overflow_` is read only if a step has been appended. Before that, the appender may be writing it.
inline void Pipeline::close() noexcept {
  const std::uint32_t filled = filled_.exchange(kClosed, std::memory_order_acquire);
  if (filled == 0 || filled >= kClosed) return;
  alive_ = overflow_;
  end_ = alive_ + filled;
}

// Each value is destroyed as soon as the next has been made, as with separate stages, unless the next is a reference
// and may point into it. Plain values have nothing to destroy, so the usual loop skips that.
void Pipeline::invoke() {
  close();
  if (!source_->has_value()) source_->require_value();
  void* value = first_->run(source_->untyped_result());
  if (first_->gives != Step::Gives::kReference) source_->discard_value();
  bool has_old_value = first_->gives != Step::Gives::kPlainValue;  // one that has a destructor, or is the source's
  for (std::byte *place = alive_, *const end = end_; place != end;) {
    if (is_claimed() || stop_.has_cut()) [[unlikely]] {
      destroy_steps_before(end);
      return;
    }
    Step& step = step_at(place);
    value = step.run(value);
    if (has_old_value && step.gives != Step::Gives::kReference) [[unlikely]] {
      destroy_steps_before(place);
      source_->discard_value();
      has_old_value = false;
    }
    has_old_value |= step.gives == Step::Gives::kObject;
    place += step.size;
  }
  if (!has_old_value) {  // no step holds anything with a destructor
    alive_ = end_;
    if (first_storage_ != Storage::kOwnBlock) first_ = nullptr;
  }
  borrows_source_ |= source_->has_value();
  value_ = value;
}

inline void Pipeline::destroy_steps_before(const std::byte* end) noexcept {
  if (first_ != nullptr) destroy_first_step(*std::exchange(first_, nullptr), first_storage_);
  while (alive_ != end) {
    Step& step = step_at(alive_);
    alive_ += step.size;
    std::destroy_at(&step);
  }
}

void Pipeline::destroy_function() noexcept {
  close();
  destroy_steps_before(end_);
}

void Pipeline::destroy_value() noexcept { destroy_steps_before(end_); }

}  // namespace bobbin::detail
