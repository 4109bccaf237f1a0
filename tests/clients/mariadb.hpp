#pragma once

#include <errmsg.h>
#include <mysql.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "setting.hpp"

namespace clients {

/// A connection, through the ordinary blocking calls of MariaDB's client.
class MariaDb {
 public:
  explicit MariaDb(bool is_over_tcp) {
    const char* host = is_over_tcp ? "127.0.0.1" : "localhost";
    if (mysql_real_connect(handle_.get(), host, "bobbin", "", nullptr, std::stoi(setting("MARIADB_PORT")),
                           setting("SERVER_SOCKET").c_str(), 0) == nullptr) {
      throw std::runtime_error(mysql_error(handle_.get()));
    }
  }

  /// Whether the library has met no error of its own, as opposed to the server's.
  [[nodiscard]] bool is_healthy() const { return mysql_errno(handle_.get()) < CR_MIN_ERROR; }

  /// Joins the first fields of the rows as they arrive. Like much code, it takes a failed fetch for the last.
  std::string run(const std::string& sql) {
    if (mysql_query(handle_.get(), sql.c_str()) != 0) throw std::runtime_error(mysql_error(handle_.get()));
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> rows(mysql_use_result(handle_.get()), mysql_free_result);
    std::string text;
    while (MYSQL_ROW row = mysql_fetch_row(rows.get())) text += row[0];
    return text;
  }

 private:
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> handle_{mysql_init(nullptr), mysql_close};
};

}  // namespace clients
