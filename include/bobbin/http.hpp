#pragma once

// All of the target bobbin::http. It links bobbin::tls, and includes no header of Beast's or OpenSSL's.

#include <bobbin/http/headers.hpp>
#include <bobbin/http/message.hpp>
#include <bobbin/http/server.hpp>
#include <bobbin/http/server_options.hpp>
