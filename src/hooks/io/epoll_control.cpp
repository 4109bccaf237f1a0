// An addition that the kernel refuses may be refused only because of the nesting that reactor/nesting.hpp describes.

#include "hooks/caller.hpp"
#include "hooks/libc.hpp"
#include "reactor/nesting.hpp"

using namespace bobbin::detail;

extern "C" int epoll_ctl(int epoll, int operation, int number, epoll_event* event) noexcept {
  const auto control = [&] { return outcome_of([&] { return libc::epoll_ctl(epoll, operation, number, event); }); };
  long result = control();
  if (operation == EPOLL_CTL_ADD && (result == -EINVAL || result == -ELOOP) && epoll != number && may_lock_reactor()) {
    result = call_unnested(control);
  }
  return as_libc_result<int>(result);
}
