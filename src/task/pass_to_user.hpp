#pragma once

#include <functional>

#include <bobbin/task/job.hpp>

namespace bobbin::detail {

/// Calls a user's executor or rejection handler, which takes its Job by value and so destroys one that it refuses. That
/// would cancel a future which ought to fail with the reason. So a job that is destroyed unrun during the call goes
/// back into `job` instead.
void pass_to_user(const std::function<void(Job)>& function, Job& job);

}  // namespace bobbin::detail
