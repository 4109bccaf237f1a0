#pragma once

#include <libpq-fe.h>

#include <memory>
#include <stdexcept>
#include <string>

#include <bobbin/task/this_thread.hpp>

/// A connection, through libpq's ordinary blocking calls. After a failure it is good only for closing.
class Postgres {
 public:
  /// Whatever `settings` leaves out comes from libpq's environment variables, such as PGHOST.
  explicit Postgres(const std::string& settings = "") : connection_(PQconnectdb(settings.c_str()), PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail();
  }

  /// Returns the first field of the answer, or nothing if there is none.
  std::string run(const std::string& sql) {
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(connection_.get(), sql.c_str()), PQclear);
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail();
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
  }

 private:
  // To libpq, a stop request is a poll() that failed.
  [[noreturn]] void fail() const {
    bobbin::this_thread::throw_if_stop_requested();
    throw std::runtime_error(PQerrorMessage(connection_.get()));
  }

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};
