// Connections pass from thread to thread, and are replaced only when libpq calls them bad. Half of them have TLS.

#include <array>
#include <optional>

#include <fmt/core.h>

#include "../../examples/bank/postgres.hpp"
#include "clients/setting.hpp"
#include "harness.hpp"

namespace conformance {
namespace {

constexpr int kConnections = 16;  // each is a process of the server

class Libpq : public Workload {
 public:
  void perform(const Call& call) override {
    std::optional<Postgres>& connection = connections_.at(call.place);
    if (!connection || !connection->is_healthy()) {
      connection.emplace(server_ + (call.place % 2 == 0 ? " sslmode=disable" : " sslmode=verify-full"));
    }
    check_equal(connection->run(fmt::format("select repeat('{}', {}), pg_sleep({} / 1e6)", call.token, call.copies,
                                            call.delay.count())),
                call.text());
  }

 private:
  const std::string server_ = "host=127.0.0.1 port=" + clients::setting("PGPORT");
  std::array<std::optional<Postgres>, kConnections> connections_;
};

}  // namespace
}  // namespace conformance

int main() {
  return conformance::run<conformance::Libpq>(
      {.library = fmt::format("libpq {}.{}", PQlibVersion() / 10000, PQlibVersion() % 10000),
       .places = conformance::kConnections,
       .max_copies = 4000,
       .expects_resets = true});
}
