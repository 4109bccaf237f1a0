// A small shop under steady load, with one fault planted in it. Each request prices an order, asks another process for
// the stock, and writes a line to a log.

#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include <bobbin/net/tcp_stream.hpp>
#include <bobbin/park/sleep.hpp>
#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/resilience/resource_pool.hpp>
#include <bobbin/sync/latch.hpp>
#include <bobbin/sync/mutex.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/trace/span.hpp>
#include <bobbin/vthread/scheduler.hpp>
#include <bobbin/vthread/virtual_thread_executor.hpp>

#include "scenes.hpp"

namespace shop {
namespace {

using namespace std::chrono_literals;

struct Fault {
  int clients = 2;
  int rounds_of_pricing = 1000;
  std::chrono::milliseconds inventory_latency = 1ms;
  std::size_t connections = 64;
  bool flushes_under_lock = false;
  std::size_t carriers = 2;
};

[[noreturn]] void serve_stock(int listener, std::chrono::milliseconds latency) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (;;) {
    const int client = accept(listener, nullptr, nullptr);
    if (client < 0) _exit(1);
    std::thread([=] {
      for (char item = 0; read(client, &item, 1) == 1;) {
        std::this_thread::sleep_for(latency);
        if (write(client, &item, 1) != 1) return;
      }
    }).detach();
  }
}

// Returns its port. It is another process, so that its own waits are in no profile.
std::uint16_t start_inventory(std::chrono::milliseconds latency) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, generic, size) != 0 || listen(listener, 128) != 0 || getsockname(listener, generic, &size) != 0)
    std::abort();
  if (fork() == 0) serve_stock(listener, latency);
  close(listener);
  return ntohs(address.sin_port);
}

// Volatile, so that the loop stays, and atomic, so that ThreadSanitizer delivers a signal inside it.
[[gnu::always_inline]] inline void compute(int rounds) {
  volatile std::atomic<unsigned> sum = 1;
  for (int round = 0; round < rounds; ++round) sum.fetch_add(1, std::memory_order_relaxed);
}

[[gnu::noinline]] void apply_discounts(int rounds) { compute(rounds); }

class Log {
 public:
  explicit Log(bool flushes) : flushes_(flushes) {}

  [[gnu::noinline]] void write() {
    const std::scoped_lock lock(mutex_);
    if (flushes_) flush();
    ++lines_;
  }

 private:
  [[gnu::noinline]] void flush() {
    bobbin::this_thread::sleep_for(1ms);
    lines_ = 0;
  }

  const bool flushes_;
  bobbin::Mutex mutex_;
  int lines_ = 0;
};

class Shop {
 public:
  explicit Shop(Fault fault) : fault_(fault) {
    for (int client = 0; client < fault.clients; ++client) admit();
  }

 private:
  // Each client sends its next request when it has the answer to the last.
  void admit() {
    requests_.execute([this] {
      handle_order();
      admit();
    });
  }

  [[gnu::noinline]] void handle_order() {
    bobbin::this_thread::set_name("order-" + std::to_string(++orders_));
    const bobbin::Span span("handle order");
    apply_discounts(fault_.rounds_of_pricing);
    ask_inventory();
    log_.write();
  }

  [[gnu::noinline]] void ask_inventory() {
    const bobbin::Span span("ask inventory");
    const auto connection = inventory_.acquire();
    std::array<char, 1> stock{};
    connection->write_all("?");
    if (connection->read(stock) == 0) _exit(1);
  }

  const Fault fault_;
  const std::uint16_t port_ = start_inventory(fault_.inventory_latency);
  bobbin::Scheduler scheduler_{{.name = "shop", .carriers = fault_.carriers}};
  bobbin::VirtualThreadExecutor requests_{{.name = "requests", .scheduler = &scheduler_}};
  bobbin::ResourcePool<bobbin::TcpStream> inventory_{{.name = "inventory", .max_size = fault_.connections},
                                                     [this] { return bobbin::TcpStream::connect("127.0.0.1", port_); }};
  Log log_{fault_.flushes_under_lock};
  std::atomic<long> orders_ = 0;
};

[[gnu::noinline]] void format_line() { compute(50'000); }

[[gnu::noinline]] void log_with_std_mutex(std::mutex& mutex) {
  const std::scoped_lock lock(mutex);
  format_line();
}

// Half are a pool's threads, and half are virtual.
void std_mutex_convoy(int threads) {
  auto& mutex = lasting<std::mutex>();
  const auto keep_logging = [&] {
    bobbin::this_thread::set_name("</script><b>\033[2J");
    for (;; bobbin::this_thread::sleep_for(100us)) log_with_std_mutex(mutex);
  };
  auto& pool = lasting<bobbin::ThreadPool>(
      bobbin::ThreadPoolOptions{.name = "workers", .core_size = static_cast<std::size_t>(threads / 2)});
  auto& requests = lasting<bobbin::VirtualThreadExecutor>(bobbin::VirtualThreadExecutorOptions{.name = "requests"});
  for (int i = 0; i < threads / 2; ++i) {
    pool.execute(keep_logging);
    requests.execute(keep_logging);
  }
}

[[gnu::noinline]] void write_line() {
  const timespec brief{.tv_sec = 0, .tv_nsec = 100'000};
  nanosleep(&brief, nullptr);
}

// Each hold is mostly a short blocking call.
void brief_holds(int threads) {
  auto& mutex = lasting<std::mutex>();
  auto& pool = lasting<bobbin::ThreadPool>(bobbin::ThreadPoolOptions{.core_size = static_cast<std::size_t>(threads)});
  for (int i = 0; i < threads; ++i) {
    pool.execute([&] {
      for (;; bobbin::this_thread::sleep_for(100us)) {
        const std::scoped_lock lock(mutex);
        apply_discounts(1000);
        write_line();
      }
    });
  }
}

[[gnu::noinline]] void wait_in_crowd(bobbin::Latch& arrived, int kind) {
  arrived.count_down();
  bobbin::this_thread::set_name("kind-" + std::to_string(kind));
  bobbin::Latch(1).wait();
}

// The kinds start in blocks, so a sampler that took the first threads that it met would see only one kind.
void crowd(int threads) {
  auto& arrived = lasting<bobbin::Latch>(threads);
  auto& idlers = lasting<bobbin::VirtualThreadExecutor>(bobbin::VirtualThreadExecutorOptions{.name = "idlers"});
  for (int i = 0; i < threads; ++i) idlers.execute([&, kind = 4 * i / threads] { wait_in_crowd(arrived, kind); });
  arrived.wait();
  auto& log = lasting<Log>(true);
  for (int i = 0; i < 8; ++i) {
    idlers.execute([&] {
      for (;;) log.write();
    });
  }
}

// One thread blocks every signal except while it polls, and the other sleeps outside bobbin. An interrupted call ends
// the program.
void foreign_threads(int /*count*/) {
  lasting<bobbin::ThreadPool>(bobbin::ThreadPoolOptions{});
  auto& is_masked = lasting<bobbin::Latch>(1);
  std::thread([&] {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    sigemptyset(&signals);
    prctl(PR_SET_NAME, "masked");
    is_masked.count_down();
    for (const timespec pause{.tv_sec = 0, .tv_nsec = 5'000'000};; apply_discounts(2'000'000)) {
      if (ppoll(nullptr, 0, &pause, &signals) != 0) _exit(EINTR);
    }
  }).detach();
  is_masked.wait();
  std::thread([] {
    prctl(PR_SET_NAME, "sleeper");
    for (const timespec brief{.tv_sec = 0, .tv_nsec = 200'000};; compute(20'000)) {
      if (nanosleep(&brief, nullptr) != 0) _exit(EINTR);
    }
  }).detach();
}

}  // namespace
}  // namespace shop

Scenes slow_scenes() {
  using namespace shop;
  return {
      {"shop", [](int) { lasting<Shop>(Fault()); }},
      {"hot-function", [](int) { lasting<Shop>(Fault{.rounds_of_pricing = 20'000'000}); }},
      {"slow-log", [](int) { lasting<Shop>(Fault{.clients = 60, .flushes_under_lock = true}); }},
      {"slow-inventory", [](int) { lasting<Shop>(Fault{.clients = 16, .inventory_latency = 50ms}); }},
      {"few-connections",
       [](int) { lasting<Shop>(Fault{.clients = 16, .inventory_latency = 20ms, .connections = 2}); }},
      {"few-carriers", [](int) { lasting<Shop>(Fault{.clients = 60, .rounds_of_pricing = 400'000, .carriers = 1}); }},
      {"std-mutex-convoy", std_mutex_convoy},
      {"brief-holds", brief_holds},
      {"crowd", crowd},
      {"foreign-threads", foreign_threads}};
}
