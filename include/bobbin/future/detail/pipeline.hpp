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

/// A stage whose function is a run of steps. Until its source settles, attaching one more costs an atomic addition, and
/// running it no atomic operation at all. The first step lies in the pipeline's cradle if it can, and those after it
/// end to end in one more block, the annex.
class Pipeline final : public Stage {
 public:
  /// Where the first step was built.
  enum class Home : std::uint8_t { kCradle, kOwnBlock, kAnnexOfSource };

  static constexpr std::size_t kCradleBytes = 64;

  /// Returns a node that takes `source` and runs `step`. If it throws, it has destroyed both.
  [[nodiscard]] static Node* start(Node* source, Step& step, Home home);

  /// The same in three calls, for a step that is built in the cradle. Only the first can fail.
  [[nodiscard]] static Pipeline& make();
  [[nodiscard]] void* cradle() noexcept { return cradle_.data(); }
  [[nodiscard]] Node* start(Node* source, Step& step) noexcept;

  /// Memory for a step that is to follow `source`, if that is a pipeline that can take one. Otherwise null.
  [[nodiscard]] static void* room_in(Node& source, std::size_t size);

  /// For the step that has been built in that room. Only the owner of its future appends, so the one race is with
  /// close(). Release hands that the step and the annex.
  [[nodiscard]] bool try_append(std::uint32_t size) noexcept {
    return filled_.fetch_add(size, std::memory_order_release) < kClosed;
  }

 private:
  static constexpr std::uint32_t kAnnexBytes = 512;
  static constexpr std::uint32_t kClosed = kAnnexBytes + 1;

  explicit Pipeline(Home home) noexcept;
  ~Pipeline() override;

  void invoke() override;
  void destroy_function() noexcept override;
  void destroy_value() noexcept override;

  [[gnu::noinline]] void* add_annex(std::size_t used);
  void close() noexcept;
  void destroy_steps_before(const std::byte* end) noexcept;

  const Binding* const made_under_;
  std::atomic<std::uint32_t> filled_{0};  // how much of the annex holds steps; kClosed or more once closed

  // The producer's.
  const Home home_;
  Step* first_ = nullptr;       // null once destroyed
  std::byte* alive_ = nullptr;  // from here to `end_` lie the steps of the annex that have yet to be destroyed
  std::byte* end_ = nullptr;

  // The appender's. An address worked out from `filled_` would have to wait for the last addition, and treble its cost.
  std::byte* annex_ = nullptr;  // owned
  std::size_t used_ = 0;

  std::array<std::byte, kCradleBytes> cradle_;
};

/// Returns the node that gives `function` of the value of `source`, which it takes.
template <class T, class U, class F>
NodePtr attach_step(NodePtr source, F& function) {
  using Made = StepFor<T, U, F>;
  constexpr bool kPacks = alignof(Made) <= alignof(void*);
  if (void* room = kPacks ? Pipeline::room_in(*source, sizeof(Made)) : nullptr) {
    Step& step = *::new (room) Made(std::move(function));
    if (static_cast<Pipeline&>(*source).try_append(sizeof(Made))) return source;
    return NodePtr(Pipeline::start(source.release(), step, Pipeline::Home::kAnnexOfSource));
  }
  if constexpr (kPacks && sizeof(Made) <= Pipeline::kCradleBytes && std::is_nothrow_move_constructible_v<F>) {
    Pipeline& pipeline = Pipeline::make();
    Step& step = *::new (pipeline.cradle()) Made(std::move(function));
    return NodePtr(pipeline.start(source.release(), step));
  } else {
    Step& step = *new Made(std::move(function));
    return NodePtr(Pipeline::start(source.release(), step, Pipeline::Home::kOwnBlock));
  }
}

}  // namespace bobbin::detail
