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

/// Chooses the kind, on the first call. It takes the dynamic loader's lock, so the caller must hold no lock.
/// Throws std::invalid_argument if BOBBIN_CONTEXT is bad or asks for an unavailable kind, and std::system_error.
void choose_context_kind();

/// Null before choose_context_kind().
[[nodiscard]] const ContextChoice* context_choice() noexcept;

/// How many bytes a context needs above its frames, for its thread block. Valid after choose_context_kind().
[[nodiscard]] std::size_t context_headroom() noexcept;

/// Written before the first scheduler is made.
inline constinit bool uses_pthread_contexts = false;

}  // namespace bobbin::detail
