#pragma once

#include <libpq-fe.h>

#include <memory>
#include <stdexcept>
#include <string>

/// A connection, through libpq's ordinary blocking calls.
class Postgres {
 public:
  /// Whatever `settings` leaves out comes from libpq's environment variables, such as PGHOST.
  explicit Postgres(const std::string& settings = "") : connection_(PQconnectdb(settings.c_str()), PQfinish) {
    if (!is_healthy()) fail();
  }

  [[nodiscard]] bool is_healthy() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

  /// Returns the first field of the answer, or nothing if there is none.
  std::string run(const std::string& sql) {
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(connection_.get(), sql.c_str()), PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail();
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
  }

 private:
  [[noreturn]] void fail() const { throw std::runtime_error(PQerrorMessage(connection_.get())); }

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};
