#include <cstdlib>

#include <bobbin/tls.hpp>

int main() { return bobbin::TlsContext::client().is_server() ? EXIT_FAILURE : EXIT_SUCCESS; }
