#pragma once

// All of the target bobbin::tls. It links OpenSSL, and includes none of its headers.

#include <bobbin/tls/tls_context.hpp>
#include <bobbin/tls/tls_error.hpp>
#include <bobbin/tls/tls_stream.hpp>
