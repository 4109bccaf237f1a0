#include <bobbin/trace/span.hpp>

#include "base/clock.hpp"
#include "base/errno_keeper.hpp"
#include "task/report_event.hpp"

namespace bobbin {

Span::Span(std::string_view name) {
  if (!detail::is_wanted(EventKind::kSpan)) return;
  name_ = name.substr(0, detail::EventRing::kLongestText);
  start_ = detail::real_now();
}

Span::~Span() {
  if (start_ == kNever) return;
  const detail::ErrnoKeeper keeper;  // it may be around a call whose errno has not been read yet
  detail::report_event(EventKind::kSpan, name_, {}, start_);
}

}  // namespace bobbin
