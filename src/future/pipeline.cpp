#include <bobbin/future/detail/pipeline.hpp>

#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

void destroy_first_step(Step& step, Pipeline::Home home) noexcept {
  home == Pipeline::Home::kOwnBlock ? delete &step : std::destroy_at(&step);
}

}  // namespace

Pipeline::Pipeline(Step& first, Home home) noexcept
    : Stage(StageKind::kApply, kPipeline), first_(&first), made_under_(current_context().bindings), home_(home) {
  borrows_source_ = home == Home::kAnnexOfSource;
}

Pipeline::~Pipeline() { destroy_steps_before(count_); }

Node* Pipeline::start(Node* source, Step& step, Home home) try {
  return (new Pipeline(step, home))->Stage::start(source);
} catch (...) {
  destroy_first_step(step, home);
  source->release();
  throw;
}

Step& Pipeline::step(std::uint32_t index) const noexcept { return index == 0 ? *first_ : *annex_->steps[index - 1]; }

void Pipeline::close() noexcept {
  if (count_ == 0) count_ = open_count_.exchange(0, std::memory_order_acquire);
}

// A value is destroyed once the next has been made, unless that may refer to it.
void Pipeline::invoke() {
  close();
  if (!source_->has_value()) source_->require_value();
  void* value = source_->untyped_result();
  bool has_spent_value = true;  // one that is behind, and has a destructor or is the source's
  const std::uint32_t count = count_;
  for (std::uint32_t index = 0; index < count; ++index) {
    if (is_claimed()) {
      destroy_steps_before(count);
      return;
    }
    Step& current = step(index);
    const Step::Gives gives = current.gives;
    value = current.run(value);
    if (gives == Step::Gives::kReference) continue;
    if (has_spent_value) {
      destroy_steps_before(index);
      source_->discard_value();
    }
    has_spent_value = gives == Step::Gives::kObject;
  }
  if (!has_spent_value && count > 1 && step(count - 1).gives == Step::Gives::kPlainValue) {
    destroy_steps_before(1);
    destroyed_ = count;  // the annex holds nothing with a destructor
  }
  borrows_source_ |= source_->has_value();
  value_ = value;
}

void Pipeline::destroy_steps_before(std::uint32_t end) noexcept {
  for (; destroyed_ < end; ++destroyed_) {
    destroyed_ == 0 ? destroy_first_step(*first_, home_) : std::destroy_at(&step(destroyed_));
  }
}

void Pipeline::destroy_function() noexcept {
  close();
  destroy_steps_before(count_);
}

void Pipeline::destroy_value() noexcept { destroy_steps_before(count_); }

}  // namespace bobbin::detail
