// Some calls share one connection, and so wait for its recursive mutex. The others have one each to a file, and so
// sleep in SQLite's busy handler. A stop fails the statement from inside, and then its row must not be stored.

#include <sqlite3.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <optional>
#include <vector>

#include <bobbin/task/this_thread.hpp>

#include "harness.hpp"
#include "records.hpp"

namespace conformance {
namespace {

/// The SQL function slowly(value), which lets other threads run while SQLite holds its locks.
void slowly(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  usleep(1);
  if (bobbin::this_thread::stop_requested()) {
    sqlite3_result_error_code(context, SQLITE_INTERRUPT);
  } else {
    sqlite3_result_value(context, arguments[0]);
  }
}

class Connection {
 public:
  explicit Connection(const std::string& path) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(path.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_FULLMUTEX, nullptr);
    handle_.reset(opened);
    check_code(code);
    check_code(sqlite3_busy_timeout(opened, INT_MAX));
    check_code(sqlite3_create_function(opened, "slowly", 1, SQLITE_UTF8, nullptr, slowly, nullptr, nullptr));
    run("pragma synchronous = off");
  }

  /// Returns the first field of each row.
  std::vector<std::string> run(const std::string& sql) {
    std::vector<std::string> rows;
    const auto add_row = [](void* list, int /*count*/, char** fields, char** /*names*/) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(fields[0]);
      return 0;
    };
    const int code = sqlite3_exec(handle_.get(), sql.c_str(), add_row, &rows, nullptr);
    if (code == SQLITE_INTERRUPT) bobbin::this_thread::throw_if_stop_requested();
    check_code(code);
    return rows;
  }

 private:
  static void check_code(int code) { check_equal(sqlite3_errstr(code), sqlite3_errstr(SQLITE_OK)); }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

class Sqlite : public Workload {
 public:
  Sqlite() {
    file_.run("pragma journal_mode = wal");
    for (Connection* database : {&memory_, &file_}) database->run("create table notes (token primary key, text)");
  }

  void perform(const Call& call) override {
    // Few go to the file, since the busy handler's sleeps grow to 100 ms.
    Connection& connection = call.choice % 16 == 0 ? own_connection(call.place) : memory_;
    connection.run("insert into notes values ('" + call.token + "', slowly('" + call.text() + "'))");
    rows_.expect(call.text());
    const std::vector<std::string> rows = connection.run("select text from notes where token = '" + call.token + "'");
    check(rows.size() == 1, "the row is there");
    check_equal(rows.front(), call.text());
  }

  void finish() override {
    for (Connection* database : {&memory_, &file_}) {
      check_equal(database->run("pragma integrity_check").at(0), "ok");
      for (const std::string& row : database->run("select text from notes")) rows_.found(row);
    }
    rows_.check_all_found();
  }

 private:
  Connection& own_connection(int place) {
    std::optional<Connection>& connection = connections_.at(place);
    return connection ? *connection : connection.emplace(folder_.path_of("notes"));
  }

  TemporaryFolder folder_;
  Connection memory_{":memory:"};
  Connection file_{folder_.path_of("notes")};
  std::array<std::optional<Connection>, kThreads> connections_;
  Records rows_;
};

}  // namespace
}  // namespace conformance

int main() { return conformance::run<conformance::Sqlite>({.library = std::string("SQLite ") + sqlite3_libversion()}); }
