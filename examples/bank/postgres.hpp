#pragma once

#include <libpq-fe.h>
#include <poll.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

/// A connection, through libpq's ordinary blocking calls.
class Postgres {
 public:
  /// Whatever `settings` leaves out comes from libpq's environment variables, such as PGHOST.
  explicit Postgres(const std::string& settings = "") : connection_(PQconnectdb(settings.c_str()), PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail();
  }

  /// For one that lies idle. A server that has ended it has said so, or closed it, and either makes it readable.
  [[nodiscard]] bool is_healthy() const {
    pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN, .revents = 0};
    return PQstatus(connection_.get()) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
  }

  /// Returns the first field of the answer, or nothing if there is none. `values` are $1, $2 and so on.
  std::string run(const std::string& sql, const std::vector<const char*>& values = {}) {
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(
        PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr, values.data(), nullptr,
                     nullptr, 0),
        PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail();
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
  }

 private:
  [[noreturn]] void fail() const { throw std::runtime_error(PQerrorMessage(connection_.get())); }

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};
