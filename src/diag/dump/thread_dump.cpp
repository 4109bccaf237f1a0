#include <bobbin/diag/thread_dump.hpp>

#include "diag/dump/dump_formats.hpp"
#include "diag/dump/dump_thread.hpp"
#include "park/parker.hpp"

namespace bobbin {

std::string thread_dump(DumpFormat format) {
  detail::yield_if_slice_is_over();
  std::string text;
  detail::run_on_dump_thread([&] {
    const detail::Snapshot snapshot = detail::take_snapshot();
    text = format == DumpFormat::kJson ? detail::dump_as_json(snapshot) : detail::dump_as_text(snapshot);
  });
  return text;
}

}  // namespace bobbin
