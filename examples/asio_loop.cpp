// Stages on someone else's event loop. Blocking work runs on a virtual thread, and what touches the loop's state runs
// on the loop, from a chain of stages and from a coroutine.

#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <bobbin/bobbin.hpp>

using namespace std::chrono_literals;

namespace {

bobbin::Future<std::string> fetch(const char* name, bobbin::ExecutorService& blocking) {
  return blocking.submit([name] {
    bobbin::this_thread::sleep_for(10ms);
    return std::string(name);
  });
}

template <class Show>
bobbin::Future<void> fetch_and_show(bobbin::ExecutorService& blocking, bobbin::Executor loop, Show show) {
  const std::string name = co_await fetch("coroutine", blocking);
  co_await bobbin::resume_on(loop);
  show(name);
}

}  // namespace

int main() {
  boost::asio::io_context context;
  auto keep_running = boost::asio::make_work_guard(context);
  const bobbin::Executor loop([&](bobbin::Job job) { boost::asio::post(context, std::move(job)); });
  auto blocking = bobbin::virtual_thread_per_task_executor();

  std::vector<std::string> shown;  // belongs to the loop, so it needs no lock
  const auto show = [&](const std::string& name) {
    if (context.get_executor().running_in_this_thread()) shown.push_back(name);
  };

  auto done =
      bobbin::all_of(fetch("stage", blocking).then_apply_async(show, loop), fetch_and_show(blocking, loop, show))
          .when_complete_async([&](const auto&) { keep_running.reset(); }, loop);
  context.run();
  done.get();

  for (const std::string& name : shown) std::cout << "on the loop: " << name << '\n';
  return shown.size() == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
