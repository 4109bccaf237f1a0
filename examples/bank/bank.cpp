// Usage: scripts/with-server postgres bank [TRANSFERS]
// Thousands of virtual threads move money between accounts in PostgreSQL, with libpq and std::mutex as they are.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>

#include <bobbin/bobbin.hpp>

#include "postgres.hpp"

namespace {

using namespace std::chrono_literals;
using std::to_string;

constexpr int kAccounts = 50;
constexpr int kOpeningBalance = 1000;
constexpr std::size_t kConnections = 4;

// A read and then a write, so the account's mutex is all that keeps two of them from losing money.
void add(Postgres& database, int account, int amount) {
  const std::string row = " where id = " + to_string(account);
  const int balance = std::stoi(database.run("select balance from accounts" + row));
  database.run("update accounts set balance = " + to_string(balance + amount) + row);
}

class Bank {
 public:
  /// Throws Timeout, and moves nothing, if the database takes too long. It does for every transfer that `stalls`.
  void transfer(int from, int to, int amount, bool stalls) {
    const std::scoped_lock accounts(locks_.at(from), locks_.at(to));
    const auto database = connections_.acquire();  // an exception closes it, and PostgreSQL then undoes its transaction
    bobbin::with_timeout(stalls ? 20ms : 60s, [&] {
      database->run("begin");
      add(*database, from, -amount);
      if (stalls) database->run("select pg_sleep(3600)");
      add(*database, to, amount);
    });
    // Outside the time limit: a commit that was given up on could still land, after the mutexes had been freed.
    database->run("commit");
  }

 private:
  std::array<std::mutex, kAccounts> locks_;
  bobbin::ResourcePool<Postgres> connections_{{.name = "bank", .max_size = kConnections}, [] { return Postgres(); }};
};

}  // namespace

int main(int argc, char** argv) {
  const int transfers = argc > 1 ? std::stoi(argv[1]) : 3000;
  Postgres database;
  database.run("create table accounts as select id, " + to_string(kOpeningBalance) +
               " as balance from generate_series(0, " + to_string(kAccounts - 1) + ") as id");
  database.run("alter table accounts add primary key (id)");
  // Without this, the server would not notice that the client of a stalled query had gone.
  database.run("alter role current_user set client_connection_check_interval = '10ms'");

  Bank bank;
  std::atomic<int> done{0};
  std::atomic<int> timed_out{0};
  auto requests = bobbin::virtual_thread_per_task_executor();
  for (int request = 0; request < transfers; ++request) {
    requests.execute([&, request] {
      const int from = request % kAccounts;
      const int to = (from + 1 + (request * 7 % (kAccounts - 1))) % kAccounts;
      try {
        bank.transfer(from, to, 1 + (request % 9), request % 101 == 0);
        ++done;
      } catch (const bobbin::Timeout&) {
        ++timed_out;
      }
    });
  }
  requests.close();

  const int total = std::stoi(database.run("select sum(balance) from accounts"));
  std::cout << done << " transfers done and " << timed_out << " timed out; the total is " << total << '\n';
  const bool all_ended = done + timed_out == transfers && timed_out == (transfers + 100) / 101;
  return all_ended && total == kAccounts * kOpeningBalance ? EXIT_SUCCESS : EXIT_FAILURE;
}
