#pragma once

#include <string>
#include <string_view>

#include <bobbin/base/time.hpp>

namespace bobbin {

/// Names a stretch of a thread's work, from its construction to its destruction, in recordings: `const Span span("load
/// cart");`. Spans nest, so destroy it on the thread that made it. While no recording or subscription asks for
/// EventKind::kSpan, it only tests a flag.
class [[nodiscard]] Span {
 public:
  /// `name` need not outlive the call.
  explicit Span(std::string_view name);

  /// Publishes the event, so it calls the listeners of that kind.
  ~Span();

  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

 private:
  std::string name_;
  Deadline start_ = kNever;
};

}  // namespace bobbin
