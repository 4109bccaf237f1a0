#include <dlfcn.h>
#include <netdb.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <string>

#include "library.hpp"

namespace {

std::atomic<bool> may_finish{true};
std::atomic<int> begun{0};

}  // namespace

void hold_lookups() {
  begun = 0;
  may_finish = false;
}

void let_lookups_finish() { may_finish = true; }

int lookups_begun() { return begun; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** answer) {
  const std::string name = host != nullptr ? host : "";
  if (!name.ends_with(".test")) return EAI_NONAME;
  ++begun;
  while (!may_finish) syscall(SYS_sched_yield);  // unlike sched_yield(), this holds a carrier even under the hooks
  const auto resolve = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  return resolve(("127.0.0." + name.substr(0, name.find('.'))).c_str(), service, hints, answer);
}
