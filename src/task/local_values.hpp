#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <source_location>

#include <bobbin/base/detail/function_ref.hpp>
#include <bobbin/base/detail/intrusive_list.hpp>

#include "trace/value_cost.hpp"

namespace bobbin::detail {

/// A live ThreadLocal, as other threads see it. It is on the heap because the ThreadLocal may be on the stack of a
/// compact thread, which is unreadable while it is compacted.
struct LocalKeyRecord : ListNode<LocalKeyRecord> {
  std::uint64_t id = 0;
  std::source_location place;

  // What virtual threads spend on building its values, for the doctor.
  std::atomic<std::uint64_t> builds{0};
  std::atomic<Deadline> first_build{};
  std::atomic<std::size_t> value_size{0};
  ValueCost cost;
};

/// Visits every ThreadLocal, under a lock that keeps it alive.
void for_each_local_key(FunctionRef<void(const LocalKeyRecord&)> visit);

/// Destroys the calling thread's ThreadLocal values now, and any that their destructors create.
void destroy_local_values() noexcept;

/// The same, as the destructor of a key.
void destroy_local_values_at_exit(void* values) noexcept;

}  // namespace bobbin::detail
