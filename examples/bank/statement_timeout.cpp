// Usage: scripts/with-server postgres statement_timeout
// A timeout frees the client, but the server would work on. So each query tells the server how much time is left.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>

#include <bobbin/bobbin.hpp>

#include "postgres.hpp"

namespace {

using namespace std::chrono_literals;

std::string query(Postgres& database, const std::string& sql) {
  std::chrono::milliseconds left = 0ms;  // to PostgreSQL, no limit
  if (const bobbin::Deadline deadline = bobbin::this_thread::deadline(); deadline != bobbin::kNever) {
    left = std::max(std::chrono::ceil<std::chrono::milliseconds>(deadline - bobbin::now()), 1ms);
  }
  database.run("set statement_timeout = " + std::to_string(left.count()));
  return database.run(sql);
}

}  // namespace

int main() {
  Postgres monitor;
  if (bobbin::with_timeout(1h, [&] { return query(monitor, "show statement_timeout"); }) == "0") return EXIT_FAILURE;

  Postgres database;
  bobbin::TaskScope request({.timeout = 300ms});
  request.fork([&] { return query(database, "select pg_sleep(3600)"); });
  request.fork([] {
    try {
      bobbin::this_thread::sleep_for(1h);
    } catch (const bobbin::Cancelled& stop) {
      std::cout << (stop.cause() == bobbin::StopCause::kTimeout ? "out of time" : "the query has failed") << '\n';
      throw;
    }
  });
  try {
    request.join();
    return EXIT_FAILURE;
  } catch (const std::exception& error) {  // Timeout, unless the server's own error has come first
    std::cout << error.what() << '\n';
  }

  while (query(monitor, "select count(*) from pg_stat_activity where wait_event = 'PgSleep'") != "0") {
    bobbin::this_thread::sleep_for(10ms);
  }
  std::cout << "the server has given up too\n";
}
