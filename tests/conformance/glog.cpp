// glog builds each message in a thread_local buffer, and PLOG adds errno. Threads park while their message is half
// built, and in a sink while they hold glog's lock. Both the file and the sink have to get every line.

#include <glog/logging.h>
#include <sched.h>

#include <cerrno>
#include <system_error>

#include <bobbin/base/errors.hpp>

#include "harness.hpp"
#include "records.hpp"

namespace conformance {
namespace {

/// A call's token, after its pause.
std::ostream& operator<<(std::ostream& message, const Call& call) {
  call.pause();
  return message << ' ' << call.token;
}

class Sink : public google::LogSink {
 public:
  std::vector<std::string> lines;  // glog's lock guards it

 private:
  void send(google::LogSeverity /*severity*/, const char* /*path*/, const char* /*file*/, int /*line*/,
            const google::LogMessageTime& /*time*/, const char* message, std::size_t size) override {
    sched_yield();
    lines.emplace_back(message, size);
  }
};

class Glog : public Workload {
 public:
  Glog() {
    FLAGS_timestamp_in_logfile_name = false;
    google::InitGoogleLogging("conformance");
    google::SetLogDestination(google::GLOG_INFO, folder_.path_of("log").c_str());
    google::AddLogSink(&sink_);
  }

  ~Glog() override {
    google::RemoveLogSink(&sink_);
    google::ShutdownGoogleLogging();
  }

  void perform(const Call& call) override {
    const std::string text = call.text();
    const int error = 1 + (call.place % ERANGE);
    const std::string ending = ": " + std::generic_category().message(error) + " [" + std::to_string(error) + ']';
    try {
      errno = error;
      PLOG(INFO) << text << call;
    } catch (const bobbin::Cancelled&) {
      expect(text + ending);  // glog logs as much as it has
      throw;
    }
    check(errno == error, "logging keeps errno");
    expect(text + ' ' + call.token + ending);
  }

  void finish() override {
    google::FlushLogFiles(google::GLOG_INFO);
    folder_.for_each_line("log", [&](const std::string& line) {
      if (line.starts_with('I')) in_file_.found(line.substr(line.find("] ") + 2));  // the others are its heading
    });
    in_file_.check_all_found();
    for (const std::string& line : sink_.lines) in_sink_.found(line);
    in_sink_.check_all_found();
  }

 private:
  void expect(const std::string& line) {
    in_file_.expect(line);
    in_sink_.expect(line);
  }

  TemporaryFolder folder_;
  Sink sink_;
  Records in_file_;
  Records in_sink_;
};

}  // namespace
}  // namespace conformance

int main() { return conformance::run<conformance::Glog>({.library = "glog " BOBBIN_GLOG_VERSION, .max_copies = 64}); }
