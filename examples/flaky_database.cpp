// A connection pool, a circuit breaker and a retry around one unreliable query. See docs/resilience.md.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include <bobbin/future/retry.hpp>
#include <bobbin/resilience/circuit_breaker.hpp>
#include <bobbin/resilience/resource_pool.hpp>

using namespace std::chrono_literals;

struct Connection {
  int id = 0;
  [[nodiscard]] int query() const { return id == 1 ? throw std::runtime_error("connection lost") : 42; }
};

int main() {
  int opened = 0;
  bobbin::ResourcePool<Connection> pool({.name = "database", .max_size = 1}, [&] { return Connection{++opened}; });
  bobbin::CircuitBreaker breaker({.name = "database"});

  const auto query = [&] {
    const auto connection = pool.acquire();  // an exception destroys the connection, and a return gives it back
    std::cout << "trying connection " << connection->id << '\n';
    return connection->query();
  };
  const int answer = bobbin::retry([&] { return breaker.call(query); }, {.initial_delay = 10ms});

  std::cout << "the answer is " << answer << '\n';
  return answer == 42 && pool.stats().discarded == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
