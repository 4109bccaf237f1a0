// Usage: PROGRAM thread|pool|virtual SCRIPT

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include <bobbin/pool/thread_pool.hpp>
#include <bobbin/task/this_thread.hpp>
#include <bobbin/vthread/scheduler.hpp>

#include "script.hpp"

std::shared_ptr<void> script::later(std::function<void()> action) {
  const auto after_a_while = [action = std::move(action)] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    action();
  };
  if (!bobbin::this_thread::is_virtual()) return std::make_shared<std::jthread>(after_a_while);
  return {new bobbin::VirtualThread(bobbin::start_virtual_thread(after_a_while)), [](bobbin::VirtualThread* thread) {
            thread->join();  // the destructor would stop it
            delete thread;
          }};
}

int main(int argc, char** argv) {
  using namespace script;
  const std::map<std::string_view, void (*)()> scripts{{"pipes", pipes},
                                                       {"stream_sockets", stream_sockets},
                                                       {"datagrams", datagrams},
                                                       {"connections", connections},
                                                       {"files", files},
                                                       {"polling", polling},
                                                       {"sleeps", sleeps},
                                                       {"children", children},
                                                       {"lookups", lookups},
                                                       {"mutexes", mutexes},
                                                       {"other_locks", other_locks}};
  if (argc != 3) return EXIT_FAILURE;
  const std::string_view place = argv[1];
  void (*const run)() = scripts.at(argv[2]);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  if (place == "thread") run();
  if (place == "pool") bobbin::single_thread_executor().submit(run).get();
  // Without spares, a wait that fails to park hangs. These three also open named pipes, or change the signal mask.
  const std::size_t spares = run == pipes || run == children || run == polling ? 2 : 0;
  if (place == "virtual") bobbin::Scheduler({.carriers = 1, .max_spares = spares}).start(run).join();
  show("end", argv[2]);
}
