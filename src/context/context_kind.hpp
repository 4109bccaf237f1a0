#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace bobbin::detail {

/// What all virtual threads of the process run on.
enum class ContextKind : std::uint8_t {
  kSwitched,  // a stack and a thread block, which a carrier switches to
  kPthread,   // the fallback: a real thread, which runs only while it holds a carrier's baton
};

/// What the kernel calls each thread of the fallback.
inline constexpr const char* kNameOfPthreadContext = "bobbin-virtual";

struct ContextChoice {
  ContextKind kind = ContextKind::kSwitched;
  std::string reason{};  // for the fallback; completes "because ..."
};

constexpr const char* name_of(ContextKind kind) noexcept {
  return kind == ContextKind::kSwitched ? "switched" : "pthread";
}

/// Makes the choice, unless it has been made. The caller holds no lock, since this takes the loader's.
/// Throws std::invalid_argument for a bad BOBBIN_CONTEXT, or one that cannot be had, and std::system_error.
void choose_context_kind();

/// Null until it has been made.
[[nodiscard]] const ContextChoice* context_choice() noexcept;

/// What a context needs above its frames, in the memory of its stack. For after the choice.
[[nodiscard]] std::size_t context_headroom() noexcept;

/// Written before the first scheduler is made.
inline constinit bool uses_pthread_contexts = false;

}  // namespace bobbin::detail
