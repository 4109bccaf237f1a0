#include "net/resolver.hpp"

#include <netdb.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include <bobbin/base/errors.hpp>

#include "base/failure.hpp"
#include "base/never_destroyed.hpp"
#include "base/terminal.hpp"
#include "offload/blocking_pool.hpp"
#include "offload/detached_call.hpp"
#include "park/parker.hpp"

namespace bobbin::detail {
namespace {

constexpr std::size_t kLongestHost = 255;

class ResolverCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int status) const override { return gai_strerror(status); }
};

constinit NeverDestroyed<ResolverCategory> resolver_category;

std::string failure_to_resolve(std::string_view host) { return "cannot resolve " + in_quotes(host); }

std::vector<Endpoint> ask_system(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  errno = 0;
  if (const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first); status != 0) {
    // With no descriptor to read its files through, glibc may claim that the name is unknown.
    const int error = status == EAI_MEMORY ? ENOMEM : errno;
    if (status == EAI_SYSTEM || error == EMFILE || error == ENFILE || error == ENOMEM) {
      throw_system_error(error, failure_to_resolve(host));
    }
    throw std::system_error(status, *resolver_category, failure_to_resolve(host));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = list.get(); entry != nullptr; entry = entry->ai_next) {
    endpoints.emplace_back(entry->ai_addr, entry->ai_addrlen);
  }
  return endpoints;
}

std::vector<Endpoint> ask_system_elsewhere(const std::string& host, std::uint16_t port, Deadline deadline) {
  auto lookup = DetachedCall<std::vector<Endpoint>>::start([host, port] { return ask_system(host, port); });
  if (!in_time(lookup.wait(deadline))) throw Timeout(failure_to_resolve(host) + ": timed out");
  return lookup.take();
}

}  // namespace

std::vector<Endpoint> resolve(std::string_view host, std::uint16_t port, Deadline deadline) {
  if (host.empty()) throw std::invalid_argument(R"(the host is empty; to listen on every address, bind to "::")");
  if (host.size() > kLongestHost) throw std::invalid_argument("the host is longer than 255 bytes");
  if (host.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("the host " + in_quotes(host) + " holds a null character");
  }
  const std::string name(host);
  if (const std::optional<Endpoint> literal = Endpoint::parse(name, port)) return {*literal};
  return lookup_pool().includes_caller() ? ask_system(name, port) : ask_system_elsewhere(name, port, deadline);
}

}  // namespace bobbin::detail
