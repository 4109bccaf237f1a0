// Two loggers write to one file: one directly, and one through spdlog's own thread and a short queue. Threads park
// while a message is half formatted, while they hold the sink's mutex, and for room in the queue.

#include <sched.h>
#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>

#include "harness.hpp"
#include "records.hpp"

/// A call's token, after its pause. A time limit that passes there unwinds through spdlog, which then logs nothing.
template <>
struct fmt::formatter<conformance::Call> : formatter<string_view> {
  auto format(const conformance::Call& call, format_context& context) const {
    call.pause();
    return formatter<string_view>::format(call.token, context);
  }
};

namespace conformance {
namespace {

/// A part of the pattern that prints nothing, and lets other threads run while the sink is locked.
class Yield : public spdlog::custom_flag_formatter {
  void format(const spdlog::details::log_msg& /*message*/, const std::tm& /*time*/,
              spdlog::memory_buf_t& /*line*/) override {
    sched_yield();
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<Yield>(); }
};

class Spdlog : public Workload {
 public:
  Spdlog() {
    auto formatter = std::make_unique<spdlog::pattern_formatter>();
    formatter->add_flag<Yield>('*').set_pattern("%n%* %v");
    file_->set_formatter(std::move(formatter));
    for (const auto& logger : {direct_, queued_}) {
      logger->flush_on(spdlog::level::warn);
      // The handler gets each Cancelled. Any other error loses a line, which finish() notices.
      logger->set_error_handler([](const std::string& /*error*/) {});
    }
  }

  void perform(const Call& call) override {
    spdlog::logger& logger = call.choice % 2 == 0 ? *direct_ : *queued_;
    logger.log(call.choice / 2 % 8 == 0 ? spdlog::level::warn : spdlog::level::info, "{} {}", call.text(), call);
    lines_.expect(logger.name() + ' ' + call.text() + ' ' + call.token);
  }

  void finish() override {
    queue_.reset();  // its thread writes what is left
    file_->flush();
    folder_.for_each_line("log", [&](const std::string& line) { lines_.found(line); });
    lines_.check_all_found();
  }

 private:
  TemporaryFolder folder_;
  spdlog::sink_ptr file_ = std::make_shared<spdlog::sinks::basic_file_sink_mt>(folder_.path_of("log"));
  std::shared_ptr<spdlog::details::thread_pool> queue_ = std::make_shared<spdlog::details::thread_pool>(16, 1);
  std::shared_ptr<spdlog::logger> direct_ = std::make_shared<spdlog::logger>("direct", file_);
  std::shared_ptr<spdlog::logger> queued_ = std::make_shared<spdlog::async_logger>("queued", file_, queue_);
  Records lines_;
};

}  // namespace
}  // namespace conformance

int main() {
  return conformance::run<conformance::Spdlog>(
      {.library = fmt::format("spdlog {}.{}.{}", SPDLOG_VER_MAJOR, SPDLOG_VER_MINOR, SPDLOG_VER_PATCH),
       .max_copies = 64});
}
