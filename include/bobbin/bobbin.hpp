#pragma once

// All of bobbin. Each header below can also be included alone.

#include <bobbin/base/errors.hpp>
#include <bobbin/base/limits.hpp>
#include <bobbin/base/time.hpp>
#include <bobbin/net/socket_address.hpp>
#include <bobbin/net/tcp_listener.hpp>
#include <bobbin/net/tcp_stream.hpp>
#include <bobbin/offload/offload.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/sync/any_deadline.hpp>
#include <bobbin/sync/barrier.hpp>
#include <bobbin/sync/blocking_queue.hpp>
#include <bobbin/sync/condition_variable.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/sync/reentrant_lock.hpp>
#include <bobbin/sync/semaphore.hpp>
#include <bobbin/sync/shared_mutex.hpp>
#include <bobbin/sync/take_any.hpp>
#include <bobbin/sync/wait_for_signal.hpp>
#include <bobbin/task/pin_guard.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/task/thread_local.hpp>
#include <bobbin/task/uncaught.hpp>
#include <bobbin/timer/manual_clock.hpp>
#include <bobbin/timer/with_timeout.hpp>
#include <bobbin/trace/events.hpp>
#include <bobbin/vthread/options.hpp>
#include <bobbin/vthread/scheduler.hpp>
#include <bobbin/vthread/virtual_thread.hpp>
