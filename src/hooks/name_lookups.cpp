// Lookups of hosts, users and groups, any of which may ask a server.

#include <arpa/inet.h>

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <bobbin/park/detail/completion.hpp>

#include "hooks/aside.hpp"
#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"
#include "offload/offload_lane.hpp"

namespace bobbin::detail {
namespace {

bool is_numeric(const char* host, const char* service) noexcept {
  in6_addr address{};
  return (host == nullptr || inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1) &&
         (service == nullptr || service[std::strspn(service, "0123456789")] == '\0');
}

/// Nothing interrupts getaddrinfo(), so a lookup owns its arguments, and a caller that is stopped leaves it behind.
class Lookup {
 public:
  Lookup(const char* host, const char* service, const addrinfo* hints) {
    if (host != nullptr) host_ = host;
    if (service != nullptr) service_ = service;
    if (hints != nullptr) hints_ = *hints;
  }

  void run() noexcept {
    addrinfo* first = nullptr;
    status_ = libc::getaddrinfo(host_ ? host_->c_str() : nullptr, service_ ? service_->c_str() : nullptr,
                                hints_ ? &*hints_ : nullptr, &first);
    error_ = errno;
    if (status_ == 0) answer_.reset(first);
    done_.set();
  }

  [[nodiscard]] int await(addrinfo** answer) {
    if (done_.wait({.reason = WaitReason::kOffload, .object = this}) == WaitResult::kStopped) return fail(ECANCELED);
    if (status_ == 0) *answer = answer_.release();
    return status_ == EAI_SYSTEM ? fail(error_) : status_;
  }

  static int fail(int error) noexcept {
    own_errno() = error;
    return EAI_SYSTEM;
  }

 private:
  std::optional<std::string> host_;
  std::optional<std::string> service_;
  std::optional<addrinfo> hints_;
  int status_ = 0;
  int error_ = 0;
  std::unique_ptr<addrinfo, void (*)(addrinfo*)> answer_{nullptr, freeaddrinfo};
  Completion done_;
};

// Nothing if memory or threads have run out.
std::shared_ptr<Lookup> start_lookup(const char* host, const char* service, const addrinfo* hints) noexcept try {
  auto lookup = std::make_shared<Lookup>(host, service, hints);
  OwnedWork work = make_work([wanted = std::weak_ptr(lookup)] {
    if (const std::shared_ptr<Lookup> still_wanted = wanted.lock()) still_wanted->run();
  });
  blocking_lane().post(*work);
  std::ignore = work.release();
  return lookup;
} catch (const std::exception&) {
  return nullptr;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** answer) {
  if (Caller().is_task() && !is_numeric(host, service) && !blocking_lane().includes_caller()) {
    if (current_context().stop_requested()) return Lookup::fail(nap(WaitReason::kOffload, bobbin::kNever));
    if (const std::shared_ptr<Lookup> lookup = start_lookup(host, service, hints)) return lookup->await(answer);
  }
  return libc::getaddrinfo(host, service, hints, answer);
}

int getnameinfo(const sockaddr* address, socklen_t size, char* host, socklen_t host_size, char* service,
                socklen_t service_size, int flags) {
  const bool is_numeric =
      (host == nullptr || (flags & NI_NUMERICHOST) != 0) && (service == nullptr || (flags & NI_NUMERICSERV) != 0);
  if (is_numeric) return libc::getnameinfo(address, size, host, host_size, service, service_size, flags);
  return call_aside(Caller(), libc::getnameinfo, address, size, host, host_size, service, service_size, flags);
}

int gethostbyname_r(const char* name, hostent* entry, char* buffer, size_t size, hostent** found, int* error) {
  return call_aside(Caller(), libc::gethostbyname_r, name, entry, buffer, size, found, error);
}

int gethostbyname2_r(const char* name, int family, hostent* entry, char* buffer, size_t size, hostent** found,
                     int* error) {
  return call_aside(Caller(), libc::gethostbyname2_r, name, family, entry, buffer, size, found, error);
}

int gethostbyaddr_r(const void* address, socklen_t address_size, int family, hostent* entry, char* buffer, size_t size,
                    hostent** found, int* error) {
  return call_aside(Caller(), libc::gethostbyaddr_r, address, address_size, family, entry, buffer, size, found, error);
}

int getpwnam_r(const char* name, passwd* entry, char* buffer, size_t size, passwd** found) {
  return call_aside(Caller(), libc::getpwnam_r, name, entry, buffer, size, found);
}

int getpwuid_r(uid_t user, passwd* entry, char* buffer, size_t size, passwd** found) {
  return call_aside(Caller(), libc::getpwuid_r, user, entry, buffer, size, found);
}

int getgrnam_r(const char* name, group* entry, char* buffer, size_t size, group** found) {
  return call_aside(Caller(), libc::getgrnam_r, name, entry, buffer, size, found);
}

int getgrgid_r(gid_t id, group* entry, char* buffer, size_t size, group** found) {
  return call_aside(Caller(), libc::getgrgid_r, id, entry, buffer, size, found);
}

}  // extern "C"
