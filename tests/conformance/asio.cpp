// io_context::run() links a frame of its stack into a thread_local list, by which Asio knows what runs on this thread
// and where to queue a handler. Some calls run a context of their own, which a time limit unwinds from inside a
// handler. The others post to the strands of a context that several virtual threads run.

#include <unistd.h>

#include <future>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <boost/version.hpp>

#include <bobbin/task/this_thread.hpp>
#include <bobbin/vthread/virtual_thread.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

class Asio : public Workload {
 public:
  Asio() {
    for (bobbin::VirtualThread& runner : runners_) runner = bobbin::start_virtual_thread([this] { shared_.run(); });
    for (int count = 0; count < 8; ++count) strands_.push_back({.executor = asio::make_strand(shared_)});
  }

  ~Asio() override { work_.reset(); }

  void perform(const Call& call) override {
    if (call.choice % 2 == 0) {
      run_own_context(call);
    } else {
      post_to(strands_.at(call.choice / 2 % strands_.size()), call);
    }
  }

 private:
  struct Strand {
    asio::strand<asio::io_context::executor_type> executor;
    std::string user{};
  };

  // A timer starts a write to a pair of sockets, whose other end is being read.
  void run_own_context(const Call& call) {
    asio::io_context context;
    asio::local::stream_protocol::socket near(context);
    asio::local::stream_protocol::socket far(context);
    asio::local::connect_pair(near, far);
    const std::string sent = call.text();
    std::string received(sent.size(), '?');

    const std::uint64_t thread = bobbin::this_thread::id();
    const auto on_completion = [&](const error_code& error, std::size_t /*size*/) {
      check(!error, "the operation succeeds");
      call.pause();
      check(bobbin::this_thread::id() == thread, "a handler runs on the thread that runs its context");
      check(context.get_executor().running_in_this_thread(), "the context runs on this thread");
      check(!shared_.get_executor().running_in_this_thread(), "no other context runs on this thread");
    };
    asio::async_read(far, asio::buffer(received), on_completion);
    asio::steady_timer timer(context, call.delay);
    timer.async_wait([&](const error_code& error) {
      on_completion(error, 0);
      asio::async_write(near, asio::buffer(sent), on_completion);
    });
    context.run();
    check(!context.get_executor().running_in_this_thread(), "the context no longer runs on this thread");
    check_equal(received, sent);
  }

  static void post_to(Strand& strand, const Call& call) {
    const auto task = std::make_shared<std::packaged_task<void()>>([&] {
      strand.user = call.token;
      usleep(1);
      check(strand.executor.running_in_this_thread(), "the strand runs on this thread");
      check_equal(strand.user, call.token);
    });
    std::future<void> done = task->get_future();
    check(!strand.executor.running_in_this_thread(), "the strand does not run on the caller's thread");
    asio::post(strand.executor, [task] { (*task)(); });
    done.get();
  }

  asio::io_context shared_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{shared_.get_executor()};
  std::vector<Strand> strands_;
  std::vector<bobbin::VirtualThread> runners_{16};
};

}  // namespace
}  // namespace conformance

int main() {
  const std::string version = std::to_string(BOOST_VERSION / 100000) + '.' + std::to_string(BOOST_VERSION / 100 % 1000);
  return conformance::run<conformance::Asio>({.library = "Asio of Boost " + version, .max_copies = 500});
}
