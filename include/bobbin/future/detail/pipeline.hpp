#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include <bobbin/future/detail/stage.hpp>
#include <bobbin/future/detail/step.hpp>

namespace bobbin::detail {

/// One node for several then_apply() calls in a row, each a Step. Until its source settles, attaching one more costs an
/// atomic addition, and running it no atomic operation at all. The first step is built in the pipeline's inline buffer
/// if it fits, and the others end to end in an overflow buffer.
///
/// The thread that settles the source closes the pipeline, perhaps while another is appending. A step that loses that
/// race has been built already and cannot be moved, so it stays where it is, and becomes the first of a new pipeline.
class Pipeline final : public Stage {
 public:
  /// Where the first step was built.
  enum class Storage : std::uint8_t { kInlineBuffer, kOwnBlock, kOverflowOfSource };

  static constexpr std::size_t kInlineBytes = 64;

  /// Returns a node that takes `source` and runs `step`. If it throws, it has destroyed both.
  [[nodiscard]] static Node* start(Node* source, Step& step, Storage storage);

  /// The same in three calls, for a step that is built in the inline buffer. Only the first can fail.
  [[nodiscard]] static Pipeline& make();
  [[nodiscard]] void* inline_buffer() noexcept { return inline_buffer_.data(); }
  [[nodiscard]] Node* start(Node* source, Step& step) noexcept;

  /// Memory for a step that is to follow `source`, if that is a pipeline that can take one. Otherwise null.
  [[nodiscard]] static void* room_in(Node& source, std::size_t size);

  /// For the step that has been built in that room. Only the owner of its future appends, so the one race is with
  /// close(). Release pairs with it, and carries the step and `overflow_`.
  [[nodiscard]] bool try_append(std::uint32_t size) noexcept {
    return filled_.fetch_add(size, std::memory_order_release) < kClosed;
  }

 private:
  static constexpr std::uint32_t kOverflowBytes = 512;
  static constexpr std::uint32_t kClosed = kOverflowBytes + 1;

  explicit Pipeline(Storage storage) noexcept;
  ~Pipeline() override;

  void invoke() override;
  void destroy_function() noexcept override;
  void destroy_value() noexcept override;

  [[gnu::noinline]] void* allocate_overflow(std::size_t used);
  void close() noexcept;
  void destroy_steps_before(const std::byte* end) noexcept;

  const Binding* const bindings_at_start_;  // a step under other scoped values needs a pipeline of its own
  std::atomic<std::uint32_t> filled_{0};    // how much of the overflow buffer holds steps; kClosed or more once closed

  // The producer's.
  const Storage first_storage_;
  Step* first_ = nullptr;  // null once destroyed
  std::byte* alive_ =
      nullptr;  // from here to `end_` lie the steps of the overflow buffer that have yet to be destroyed
  std::byte* end_ = nullptr;

  // The appender's. `used_` repeats `filled_`: computing the next address from the atomic would have to wait for the
  // previous addition, which trebles the cost of a step.
  std::byte* overflow_ = nullptr;  // owned
  std::size_t used_ = 0;

  std::array<std::byte, kInlineBytes> inline_buffer_;
};

/// Returns the node that gives `function` of the value of `source`, which it takes.
template <class T, class U, class F>
NodePtr attach_step(NodePtr source, F& function) {
  using Made = StepFor<T, U, F>;
  constexpr bool kPacks = alignof(Made) <= alignof(void*);
  if (void* room = kPacks ? Pipeline::room_in(*source, sizeof(Made)) : nullptr) {
    Step& step = *::new (room) Made(std::move(function));
    if (static_cast<Pipeline&>(*source).try_append(sizeof(Made))) return source;
    return NodePtr(Pipeline::start(source.release(), step, Pipeline::Storage::kOverflowOfSource));
  }
  if constexpr (kPacks && sizeof(Made) <= Pipeline::kInlineBytes && std::is_nothrow_move_constructible_v<F>) {
    Pipeline& pipeline = Pipeline::make();
    Step& step = *::new (pipeline.inline_buffer()) Made(std::move(function));
    return NodePtr(pipeline.start(source.release(), step));
  } else {
    Step& step = *new Made(std::move(function));
    return NodePtr(Pipeline::start(source.release(), step, Pipeline::Storage::kOwnBlock));
  }
}

}  // namespace bobbin::detail
