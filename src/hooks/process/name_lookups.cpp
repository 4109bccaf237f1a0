// Lookups of hosts, users and groups, any of which may ask a server.

#include <arpa/inet.h>

#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "hooks/in_place.hpp"
#include "hooks/libc.hpp"
#include "hooks/waiting.hpp"
#include "offload/blocking_pool.hpp"
#include "offload/detached_call.hpp"
#include "vthread/thread/thread_control.hpp"

namespace bobbin::detail {
namespace {

bool is_numeric(const char* host, const char* service) noexcept {
  in6_addr address{};
  return (host == nullptr || inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1) &&
         (service == nullptr || service[std::strspn(service, "0123456789")] == '\0');
}

struct Answer {
  int status;
  int error;
  std::unique_ptr<addrinfo, void (*)(addrinfo*)> list;
};

/// A call of getaddrinfo() with copies of its arguments.
class Lookup {
 public:
  Lookup(const char* host, const char* service, const addrinfo* hints) {
    if (host != nullptr) host_ = host;
    if (service != nullptr) service_ = service;
    if (hints != nullptr) hints_ = *hints;
  }

  Answer operator()() const noexcept {
    addrinfo* first = nullptr;
    const int status = libc::getaddrinfo(host_ ? host_->c_str() : nullptr, service_ ? service_->c_str() : nullptr,
                                         hints_ ? &*hints_ : nullptr, &first);
    return {.status = status, .error = errno, .list = {status == 0 ? first : nullptr, freeaddrinfo}};
  }

 private:
  std::optional<std::string> host_;
  std::optional<std::string> service_;
  std::optional<addrinfo> hints_;
};

int fail_lookup(int error) noexcept {
  errno = error;
  return EAI_SYSTEM;
}

// Nothing if memory or threads have run out.
std::optional<DetachedCall<Answer>> start_lookup(const char* host, const char* service, const addrinfo* hints) noexcept
    try {
  return DetachedCall<Answer>::start(Lookup(host, service, hints));
} catch (const std::exception&) {
  return std::nullopt;
}

int await_lookup(DetachedCall<Answer>& lookup, addrinfo** list) {
  if (lookup.wait(kNever) == WaitResult::kStopped) return fail_lookup(cut_call());
  Answer answer = lookup.take();
  if (answer.status == 0) *list = answer.list.release();
  return answer.status == EAI_SYSTEM ? fail_lookup(answer.error) : answer.status;
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** answer) {
  if (Caller().is_task() && !is_numeric(host, service) && !lookup_pool().includes_caller()) {
    if (current_context().stop_requested()) return fail_lookup(cut_call());
    // Another thread would not have the caller's namespaces and credentials.
    if (const ThreadControl* thread = current_virtual_thread(); thread != nullptr && thread->libc_pins > 0)
      return call_in_place(Caller(), Blocking::kSurely, libc::getaddrinfo, host, service, hints, answer);
    if (auto lookup = start_lookup(host, service, hints)) return await_lookup(*lookup, answer);
  }
  return libc::getaddrinfo(host, service, hints, answer);
}

int getnameinfo(const sockaddr* address, socklen_t size, char* host, socklen_t host_size, char* service,
                socklen_t service_size, int flags) {
  const bool is_numeric =
      (host == nullptr || (flags & NI_NUMERICHOST) != 0) && (service == nullptr || (flags & NI_NUMERICSERV) != 0);
  if (is_numeric) return libc::getnameinfo(address, size, host, host_size, service, service_size, flags);
  return call_in_place(Caller(), Blocking::kSurely, libc::getnameinfo, address, size, host, host_size, service,
                       service_size, flags);
}

int gethostbyname_r(const char* name, hostent* entry, char* buffer, size_t size, hostent** found, int* error) {
  return call_in_place(Caller(), Blocking::kSurely, libc::gethostbyname_r, name, entry, buffer, size, found, error);
}

int gethostbyname2_r(const char* name, int family, hostent* entry, char* buffer, size_t size, hostent** found,
                     int* error) {
  return call_in_place(Caller(), Blocking::kSurely, libc::gethostbyname2_r, name, family, entry, buffer, size, found,
                       error);
}

int gethostbyaddr_r(const void* address, socklen_t address_size, int family, hostent* entry, char* buffer, size_t size,
                    hostent** found, int* error) {
  return call_in_place(Caller(), Blocking::kSurely, libc::gethostbyaddr_r, address, address_size, family, entry, buffer,
                       size, found, error);
}

int getpwnam_r(const char* name, passwd* entry, char* buffer, size_t size, passwd** found) {
  return call_in_place(Caller(), Blocking::kSurely, libc::getpwnam_r, name, entry, buffer, size, found);
}

int getpwuid_r(uid_t user, passwd* entry, char* buffer, size_t size, passwd** found) {
  return call_in_place(Caller(), Blocking::kSurely, libc::getpwuid_r, user, entry, buffer, size, found);
}

int getgrnam_r(const char* name, group* entry, char* buffer, size_t size, group** found) {
  return call_in_place(Caller(), Blocking::kSurely, libc::getgrnam_r, name, entry, buffer, size, found);
}

int getgrgid_r(gid_t id, group* entry, char* buffer, size_t size, group** found) {
  return call_in_place(Caller(), Blocking::kSurely, libc::getgrgid_r, id, entry, buffer, size, found);
}

}  // extern "C"
