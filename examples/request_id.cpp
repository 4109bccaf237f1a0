// A request's id follows its work to another thread, and does not stay there. See docs/task-scopes.md.

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/task/scoped_value.hpp>

int main() {
  std::vector<std::string> lines;
  auto pool = bobbin::single_thread_executor();

  const bobbin::ScopedValue<std::string> request_id;
  const auto log = [&] { lines.push_back(request_id.is_bound() ? request_id.get() : "no request"); };

  request_id.where("7f3a", [&] { pool.execute(log); });  // logs "7f3a", even after where() has returned
  pool.execute(log);                                     // logs "no request"
  pool.close();

  for (const std::string& line : lines) std::cout << line << '\n';
  return lines == std::vector<std::string>{"7f3a", "no request"} ? EXIT_SUCCESS : EXIT_FAILURE;
}
