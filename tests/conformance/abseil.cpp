// absl::Mutex queues a waiter through a record that it keeps for each thread, under a key and in a thread_local, and
// hands the records of ended threads to new ones. Here threads wait in every way that it has, and hold it across parks.

#include <absl/base/config.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <atomic>

#include "harness.hpp"

namespace conformance {
namespace {

struct Account {
  absl::Mutex mutex;
  absl::CondVar returned;
  std::string writer;
  long balance = 0;
  bool is_free = true;  // whether it can be borrowed
};

class Abseil : public Workload {
 public:
  void perform(const Call& call) override {
    Account& account = accounts_.at(call.choice / 4 % accounts_.size());
    switch (call.choice % 4) {
      case 0:
        deposit(account, call);
        break;
      case 1:
        read(account, call);
        break;
      default:
        borrow(account, call);
    }
  }

  void finish() override {
    long total = 0;
    for (Account& account : accounts_) {
      const absl::MutexLock lock(&account.mutex);
      check(account.is_free, "every account has been returned");
      total += account.balance;
    }
    check_equal(std::to_string(total), std::to_string(deposits_));
  }

 private:
  void deposit(Account& account, const Call& call) {
    const absl::MutexLock lock(&account.mutex);
    const long balance = account.balance;
    account.writer = call.token;
    call.pause();
    account.mutex.AssertHeld();
    check_equal(account.writer, call.token);
    account.balance = balance + 1;
    ++deposits_;
  }

  static void read(Account& account, const Call& call) {
    const absl::ReaderMutexLock lock(&account.mutex);
    const std::string writer = account.writer;
    call.pause();
    check_equal(account.writer, writer);
  }

  // Some wait for a condition, which the thread that unlocks evaluates, and others on a condition variable with a time
  // limit, after which they have to leave its queue.
  static void borrow(Account& account, const Call& call) {
    {
      const absl::MutexLock lock(&account.mutex);
      if (call.choice % 2 == 0) {
        account.mutex.Await(absl::Condition(&account.is_free));
        check(account.is_free, "Await() returns with its condition true");
      }
      while (!account.is_free) account.returned.WaitWithTimeout(&account.mutex, absl::Milliseconds(5));
      account.is_free = false;
    }
    const std::shared_ptr<void> give_back(nullptr, [&](void*) {
      const absl::MutexLock lock(&account.mutex);
      account.is_free = true;
      account.returned.Signal();
    });
    call.pause();
    const absl::ReaderMutexLock lock(&account.mutex);
    check(!account.is_free, "nobody else has returned the account");
  }

  std::array<Account, 8> accounts_;
  std::atomic<long> deposits_{0};
};

}  // namespace
}  // namespace conformance

int main() {
  return conformance::run<conformance::Abseil>(
      {.library = "Abseil " + std::to_string(ABSL_LTS_RELEASE_VERSION), .max_delay = std::chrono::microseconds(300)});
}
