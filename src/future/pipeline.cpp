#include <memory>

#include <bobbin/future/detail/pipeline.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

void destroy_first_step(Step& step, Pipeline::Home home) noexcept {
  home == Pipeline::Home::kOwnBlock ? delete &step : std::destroy_at(&step);
}

Step& step_at(std::byte* place) noexcept { return *std::launder(reinterpret_cast<Step*>(place)); }

const Binding* current_bindings() noexcept {
  const ThreadContext* context = own_context();
  return context != nullptr ? context->bindings : nullptr;
}

}  // namespace

Pipeline::Pipeline(Home home) noexcept
    : Stage(StageKind::kApply, kPipeline), made_under_(current_bindings()), home_(home) {
  borrows_source_ = home == Home::kAnnexOfSource;
}

Pipeline::~Pipeline() {
  destroy_steps_before(end_);
  if (annex_ != nullptr) free_block(annex_, kAnnexBytes);
}

Node* Pipeline::start(Node* source, Step& step, Home home) try {
  return (new Pipeline(home))->start(source, step);
} catch (...) {
  destroy_first_step(step, home);
  source->release();
  throw;
}

Pipeline& Pipeline::make() { return *new Pipeline(Home::kCradle); }

Node* Pipeline::start(Node* source, Step& step) noexcept {
  first_ = &step;
  return Stage::start(source);
}

void* Pipeline::room_in(Node& source, std::size_t size) {
  if (!source.is_pipeline()) return nullptr;
  auto& pipeline = static_cast<Pipeline&>(source);
  const bool is_closed = pipeline.filled_.load(std::memory_order_relaxed) >= kClosed;  // try_append() has the last word
  if (is_closed || pipeline.used_ + size > kAnnexBytes || current_bindings() != pipeline.made_under_) return nullptr;
  if (pipeline.annex_ == nullptr) return pipeline.add_annex(size);
  return pipeline.annex_ + std::exchange(pipeline.used_, pipeline.used_ + size);
}

void* Pipeline::add_annex(std::size_t used) {
  annex_ = static_cast<std::byte*>(allocate_block(kAnnexBytes));
  used_ = used;
  return annex_;
}

// Until a step has been appended, the appender may be writing `annex_`.
inline void Pipeline::close() noexcept {
  const std::uint32_t filled = filled_.exchange(kClosed, std::memory_order_acquire);
  if (filled == 0 || filled >= kClosed) return;
  alive_ = annex_;
  end_ = alive_ + filled;
}

// A value is destroyed once the next has been made, unless that may refer to it.
void Pipeline::invoke() {
  close();
  if (!source_->has_value()) source_->require_value();
  void* value = first_->run(source_->untyped_result());
  if (first_->gives != Step::Gives::kReference) source_->discard_value();
  bool has_spent_value = first_->gives != Step::Gives::kPlainValue;  // one that has a destructor, or is the source's
  for (std::byte *place = alive_, *const end = end_; place != end;) {
    if (is_claimed() || stop_.has_cut()) [[unlikely]] {
      destroy_steps_before(end);
      return;
    }
    Step& step = step_at(place);
    value = step.run(value);
    if (has_spent_value && step.gives != Step::Gives::kReference) [[unlikely]] {
      destroy_steps_before(place);
      source_->discard_value();
      has_spent_value = false;
    }
    has_spent_value |= step.gives == Step::Gives::kObject;
    place += step.size;
  }
  if (!has_spent_value) {  // no step holds anything with a destructor
    alive_ = end_;
    if (home_ != Home::kOwnBlock) first_ = nullptr;
  }
  borrows_source_ |= source_->has_value();
  value_ = value;
}

inline void Pipeline::destroy_steps_before(const std::byte* end) noexcept {
  if (first_ != nullptr) destroy_first_step(*std::exchange(first_, nullptr), home_);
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
