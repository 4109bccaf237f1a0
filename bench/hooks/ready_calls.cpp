// What a hook adds to a call that need not wait.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "workloads.hpp"

namespace bench {
namespace {

Checksum lock_uncontended() {
  static std::mutex mutex;
  static Checksum count = 0;
  count = 0;
  for (int i = 0; i < 10 * kMillion; ++i) {
    const std::scoped_lock lock(mutex);
    ++count;
  }
  return count;
}

// Reads a byte at a time from what is there already.
Checksum read_ready(const std::array<int, 2>& ends) {
  const std::string bytes(50'000, '\1');
  Checksum sum = 0;
  for (int round = 0; round < 4 && write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes); ++round) {
    for (char byte : bytes) sum += read(ends[0], &byte, 1) == 1 ? byte : 0;
  }
  for (const int end : ends) close(end);
  return sum;
}

Checksum read_socket() {
  std::array<int, 2> ends{};
  return socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? read_ready(ends) : 0;
}

Checksum read_pipe() {
  std::array<int, 2> ends{};
  return pipe(ends.data()) == 0 ? read_ready(ends) : 0;
}

// Appends lines of 100 bytes to a new file, as a log does.
Checksum append_to_file() {
  std::string path = std::filesystem::temp_directory_path() / "bobbin-bench-XXXXXX";
  const int file = mkostemp(path.data(), O_APPEND);
  if (file < 0) return 0;
  unlink(path.c_str());
  const std::string line = std::string(99, 'x') + '\n';
  Checksum written = 0;
  for (int i = 0; i < 50 * kThousand; ++i) written += write(file, line.data(), line.size()) == std::ssize(line) ? 1 : 0;
  close(file);
  return written;
}

template <Checksum (*Run)()>
void on_virtual_thread() {
  answer_runs([] {
    Checksum sum = 0;
    bobbin::start_virtual_thread([&] { sum = Run(); }).join();
    return sum;
  });
}

template <Checksum (*Run)()>
void on_pool_worker() {
  auto pool = bobbin::single_thread_executor();
  answer_runs([&] { return pool.submit(Run).get(); });
}

template <Checksum (*Run)()>
void on_plain_thread() {
  std::jthread([] { answer_runs(Run); }).join();
}

template <Checksum (*Run)()>
void add_on_each_thread(Workloads& table, std::string_view name) {
  table.push_back({name, on_virtual_thread<Run>, "virtual"});
  table.push_back({name, on_pool_worker<Run>, "pool"});
  table.push_back({name, on_plain_thread<Run>, "thread"});
}

}  // namespace

Workloads ready_call_workloads() {
  Workloads table;
  add_on_each_thread<lock_uncontended>(table, "hooked_mutex");
  add_on_each_thread<read_socket>(table, "hooked_read_socket");
  add_on_each_thread<read_pipe>(table, "hooked_read_pipe");
  add_on_each_thread<append_to_file>(table, "hooked_file_write");
  return table;
}

}  // namespace bench
