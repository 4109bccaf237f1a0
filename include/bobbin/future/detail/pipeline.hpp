#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include <bobbin/future/detail/stage.hpp>
#include <bobbin/future/detail/step.hpp>

namespace bobbin::detail {

/// A stage whose function is a run of steps. Until its source settles, attaching one more costs a compare-and-swap, and
/// running it no atomic operation at all. Steps after the first lie in one block, the annex.
class Pipeline final : public Stage {
 public:
  /// Where the first step was built.
  enum class Home : bool { kOwnBlock, kAnnexOfSource };

  /// Returns a node that takes `source` and runs `step`. If it throws, it has destroyed both.
  [[nodiscard]] static Node* start(Node* source, Step& step, Home home);

  /// Memory for one more step, or null.
  [[nodiscard]] void* room_for(std::size_t size) {
    if (size > kAnnexBytes - used_ || open_count_.load(std::memory_order_relaxed) - 1 >= kAnnexSteps ||
        current_bindings() != made_under_) {
      return nullptr;
    }
    if (annex_ == nullptr) annex_ = std::make_unique_for_overwrite<Annex>();
    return &annex_->bytes[std::exchange(used_, used_ + size)];
  }

  /// Only the owner of its future appends, so the one race is with close(). Release hands it the step and the annex.
  [[nodiscard]] bool try_append(Step& step) noexcept {
    std::uint32_t count = open_count_.load(std::memory_order_relaxed);
    if (count == 0) return false;
    annex_->steps[count - 1] = &step;
    return open_count_.compare_exchange_strong(count, count + 1, std::memory_order_release, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint32_t kAnnexSteps = 12;
  static constexpr std::size_t kAnnexBytes = 512 - (kAnnexSteps * sizeof(void*));

  struct Annex : BlockAllocated {
    std::array<Step*, kAnnexSteps> steps;
    std::array<std::byte, kAnnexBytes> bytes;
  };

  Pipeline(Step& first, Home home) noexcept;
  ~Pipeline() override;

  void invoke() override;
  void destroy_function() noexcept override;
  void destroy_value() noexcept override;

  [[nodiscard]] Step& step(std::uint32_t index) const noexcept;
  void close() noexcept;
  void destroy_steps_before(std::uint32_t end) noexcept;

  Step* const first_;
  const Binding* const made_under_;
  std::atomic<std::uint32_t> open_count_{1};  // of its steps; 0 once closed

  // The producer's.
  std::uint32_t count_ = 0;
  std::uint32_t destroyed_ = 0;
  const Home home_;

  // The appender's.
  std::unique_ptr<Annex> annex_;
  std::size_t used_ = 0;
};

/// Returns the node that gives `function` of the value of `source`, which it takes.
template <class T, class U, class F>
NodePtr attach_step(NodePtr source, F& function) {
  using Made = StepFor<T, U, F>;
  if (alignof(Made) <= alignof(void*) && source->is_pipeline()) {
    auto& pipeline = static_cast<Pipeline&>(*source);
    if (void* room = pipeline.room_for(sizeof(Made))) {
      Step& step = *::new (room) Made(std::move(function));
      if (pipeline.try_append(step)) return source;
      return NodePtr(Pipeline::start(source.release(), step, Pipeline::Home::kAnnexOfSource));
    }
  }
  Step& step = *new Made(std::move(function));
  return NodePtr(Pipeline::start(source.release(), step, Pipeline::Home::kOwnBlock));
}

}  // namespace bobbin::detail
