#include <csignal>
#include <iostream>

#include <bobbin/bobbin.hpp>
#include <bobbin/http.hpp>

int main() {
  const bobbin::http::Server server({}, [](const bobbin::http::Request& request) {
    bobbin::this_thread::sleep_for(std::chrono::milliseconds(100));  // or a query: only this request waits
    return bobbin::http::Response{.body = "hello from " + request.target + "\n"};
  });
  std::cout << "http://127.0.0.1:" << server.port() << '\n' << std::flush;
  bobbin::wait_for_signal({SIGINT, SIGTERM});  // the destructor then answers the requests in flight
}
