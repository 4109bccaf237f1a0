// Connections pass from thread to thread, and are replaced only after an error of the client's own. Half of them are
// TCP and half Unix sockets. An answer has two rows, so that a time limit can pass between them.

#include "clients/mariadb.hpp"

#include <array>
#include <optional>

#include <fmt/core.h>

#include "harness.hpp"

namespace conformance {
namespace {

constexpr int kConnections = 32;  // the server takes 151, and counts those that it has yet to find reset

class MariaDb : public Workload {
 public:
  void perform(const Call& call) override {
    std::optional<clients::MariaDb>& connection = connections_.at(call.place);
    if (!connection || !connection->is_healthy()) connection.emplace(call.place % 2 == 0);
    const std::string row =
        fmt::format("select repeat('{}', {}), sleep({} / 2e6)", call.token, call.copies, call.delay.count());
    check_equal(connection->run(row + " union all " + row), call.text() + call.text());
  }

 private:
  std::array<std::optional<clients::MariaDb>, kConnections> connections_;
};

}  // namespace
}  // namespace conformance

int main() {
  conformance::check(mysql_library_init(0, nullptr, nullptr) == 0, "the client starts");
  return conformance::run<conformance::MariaDb>(
      {.library = std::string("MariaDB Connector/C ") + mysql_get_client_info(),
       .places = conformance::kConnections,
       .max_copies = 4000,
       .expects_resets = true});
}
