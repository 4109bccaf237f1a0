// Connections pass from thread to thread, and are replaced only when hiredis has flagged an error. Half of them are TCP
// and half Unix sockets. A command that the server holds back is pipelined ahead of some of the requests.

#include <array>
#include <optional>

#include <fmt/core.h>

#include "clients/redis.hpp"
#include "harness.hpp"

namespace conformance {
namespace {

class Hiredis : public Workload {
 public:
  void perform(const Call& call) override {
    std::optional<clients::Redis>& connection = connections_.at(call.place);
    if (!connection || !connection->is_healthy()) connection.emplace(call.place % 2 == 0);
    if (call.choice % 4 == 0) connection->queue("BLPOP nothing 0.002");
    check_equal(connection->run("ECHO " + call.text()), call.text());
  }

 private:
  std::array<std::optional<clients::Redis>, kThreads> connections_;
};

}  // namespace
}  // namespace conformance

int main() {
  return conformance::run<conformance::Hiredis>(
      {.library = fmt::format("hiredis {}.{}.{}", HIREDIS_MAJOR, HIREDIS_MINOR, HIREDIS_PATCH),
       .max_copies = 4000,
       .expects_resets = true});
}
