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
