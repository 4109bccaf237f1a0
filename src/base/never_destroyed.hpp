#pragma once

#include <utility>

namespace bobbin::detail {

/// A `constinit` global whose destructor never runs, so that detached threads and static destructors may still use it.
template <class T>
class NeverDestroyed {
 public:
  template <class... Arguments>
  constexpr explicit NeverDestroyed(Arguments&&... arguments) : value(std::forward<Arguments>(arguments)...) {}
  NeverDestroyed(const NeverDestroyed&) = delete;
  NeverDestroyed& operator=(const NeverDestroyed&) = delete;
  ~NeverDestroyed() {}  // NOLINT(modernize-use-equals-default): with a union member, the default is deleted

  T& operator*() noexcept { return value; }
  T* operator->() noexcept { return &value; }

 private:
  union {
    T value;
  };
};

}  // namespace bobbin::detail
