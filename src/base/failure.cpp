#include "base/failure.hpp"

#include <cxxabi.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <system_error>
#include <typeinfo>

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include "base/terminal.hpp"

namespace bobbin::detail {
namespace {

constexpr const char* kMemoryAdvice =
    "out of memory; raise RLIMIT_AS (ulimit -v), RLIMIT_DATA (ulimit -d) or the cgroup's memory.max, or relax "
    "vm.overcommit_memory (sysctl)";

struct OutOfMemory : std::bad_alloc {
  [[nodiscard]] const char* what() const noexcept override { return kMemoryAdvice; }
};

std::string advice_for(int error) {
  switch (error) {
    case EMFILE: {
      rlimit limit{};
      getrlimit(RLIMIT_NOFILE, &limit);
      return fmt::format(
          "the process is at its RLIMIT_NOFILE of {} descriptors; raise it with ulimit -n or LimitNOFILE=",
          limit.rlim_cur);
    }
    case ENFILE:
      return "the system is at its limit of open files; raise fs.file-max with sysctl";
    case ENOBUFS:
      return "out of socket memory; raise net.ipv4.tcp_mem with sysctl";
    case ENOMEM:
      return kMemoryAdvice;
    default:
      return {};
  }
}

std::string current_exception_type() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  return type != nullptr ? boost::core::demangle(type->name()) : "a foreign exception";
}

}  // namespace

void panic(std::string_view message) noexcept {
  write_to_stderr({"bobbin: ", message, "\n"});
  std::abort();
}

void throw_system_error(int error, std::string_view action) {
  const std::string advice = advice_for(error);
  throw std::system_error(error, std::generic_category(),
                          advice.empty() ? std::string(action) : fmt::format("{} ({})", action, advice));
}

void throw_out_of_memory() { throw OutOfMemory(); }

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

bool is_cancellation(const std::exception_ptr& error) noexcept {
  void* no_object = nullptr;  // libstdc++'s test for a catch clause needs one only to adjust it
  return typeid(Cancelled).__do_catch(error.__cxa_exception_type(), &no_object, 1);
}

StopCause cause_of(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const Cancelled& cancelled) {
    return cancelled.cause();
  }
}

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return fmt::format("{}: {}", current_exception_type(), exception.what());
  } catch (...) {
    return current_exception_type();
  }
}

}  // namespace bobbin::detail
