#pragma once

#include <memory>

#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "pool/service_core.hpp"

namespace bobbin::detail {

/// The core of a VirtualThreadExecutor whose `max_concurrency` is kUnbounded. It lives at least until it terminates.
[[nodiscard]] std::shared_ptr<ServiceCore> make_unlimited_task_core(VirtualThreadExecutorOptions options);

}  // namespace bobbin::detail
