#include "support/thread_kinds.hpp"

#include <array>

#include <bobbin/task/stop.hpp>

namespace bobbin::test {

AnyThread::AnyThread(std::function<void()> body_for_platform_thread)
    : platform_([body = std::move(body_for_platform_thread)](std::stop_token token) {
        try {
          with_stop_token(std::move(token), body);
        } catch (const Cancelled&) {
        }
      }) {}

void AnyThread::join() {
  virtual_.join();
  if (platform_.joinable()) platform_.join();
}

void AnyThread::request_stop() {
  virtual_.request_stop();
  platform_.request_stop();
}

void PrintTo(ThreadKind kind, std::ostream* out) {
  constexpr std::array kNames{"Platform", "OneCarrier", "TwoCarriers", "Mixed"};
  *out << kNames.at(static_cast<std::size_t>(kind));
}

AnyThread OnEveryThreadKind::start(std::function<void()> body) {
  const bool platform =
      GetParam() == ThreadKind::kPlatform || (GetParam() == ThreadKind::kMixed && started_++ % 2 == 1);
  return platform ? AnyThread(std::move(body)) : AnyThread(scheduler_.start(std::move(body)));
}

}  // namespace bobbin::test
