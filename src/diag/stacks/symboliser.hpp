#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "diag/stacks/modules.hpp"
#include "diag/stacks/unwinder.hpp"

namespace bobbin::detail {

class DebugIndex;

struct SourceFrame {
  std::string function;  // "??" if it is unknown
  std::string place;     // path:line, or else library+offset
  bool is_inlined = false;
  bool is_in_runtime = false;  // in bobbin, or in the C or C++ library

  /// As the JDK writes one: function(file:line), without the file's folder.
  [[nodiscard]] std::string compact() const;
};

using SourceStack = std::vector<SourceFrame>;

/// Leaves out the innermost frames of a waiting thread that are internal to bobbin, and so are alike in all waits.
[[nodiscard]] SourceStack without_wait_internals(SourceStack stack);

/// Gives addresses their functions, files and lines, inlined calls included. It remembers what it has read.
class Symboliser {
 public:
  explicit Symboliser(const Modules& modules);
  ~Symboliser();

  /// Leaves out frames that only forward a call: std::invoke and the like, inlined internals of bobbin, and the context
  /// switch below a park.
  [[nodiscard]] SourceStack symbolise(const CallChain& chain);

 private:
  [[nodiscard]] SourceStack frames_at(std::uintptr_t address);

  const Modules& modules_;
  std::unique_ptr<DebugIndex> index_;
  std::unordered_map<std::uintptr_t, SourceStack> known_;
};

}  // namespace bobbin::detail
