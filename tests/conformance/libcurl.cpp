// Easy handles pass from thread to thread with their connections, of which every fourth has TLS. The server answers
// with the request's path, and waits before and halfway through it.

#include <array>
#include <atomic>

#include <bobbin/park/sleep.hpp>

#include "clients/curl.hpp"
#include "clients/web_server.hpp"
#include "harness.hpp"

namespace conformance {
namespace {

class Libcurl : public Workload {
 public:
  void perform(const Call& call) override {
    const clients::WebServer& server = call.place % 4 == 0 ? secure_ : plain_;
    const std::string path = '/' + call.text();
    check_equal(handles_.at(call.place).get(server.url(path)), path);
  }

 private:
  std::atomic<unsigned> waits_{0};
  const std::function<void()> wait_ = [this] {
    bobbin::this_thread::sleep_for(std::chrono::microseconds(++waits_ % 5 * 300));
  };
  const clients::WebServer plain_{clients::Security::kPlain, wait_, wait_};
  const clients::WebServer secure_{clients::Security::kTls, wait_, wait_};
  std::array<clients::Curl, kThreads> handles_;
};

}  // namespace
}  // namespace conformance

int main() {
  conformance::check(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK, "libcurl starts");
  return conformance::run<conformance::Libcurl>(
      {.library = std::string("libcurl ") + curl_version_info(CURLVERSION_NOW)->version,
       .max_copies = 500,
       .expects_resets = true});
}
