#pragma once

#include "diag/modules.hpp"
#include "diag/symboliser.hpp"
#include "diag/unwinder.hpp"

namespace bobbin::detail {

/// What has been read of the program's files, which is worth keeping from one stack to the next.
struct StackReader {
  Modules modules;
  Unwinder unwinder{modules};
  Symboliser symboliser{modules};

  [[nodiscard]] SourceStack frames_of(const StackImage& image) { return symboliser.symbolise(unwinder.unwind(image)); }
};

}  // namespace bobbin::detail
