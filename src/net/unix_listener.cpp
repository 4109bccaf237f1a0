#include <fcntl.h>

#include <climits>

#include <bobbin/net/unix_listener.hpp>

#include "base/terminal.hpp"
#include "net/socket_call.hpp"

namespace bobbin {

using detail::system_call;

UnixListener UnixListener::bind(std::string_view path, UnixListenOptions options) {
  detail::enter_socket_call();
  const detail::UnixAddress address(path);
  detail::require(options.mode.value_or(0) <= 0777, "UnixListenOptions::mode must be at most 0777");
  detail::require(!options.mode || !address.is_abstract(), "UnixListenOptions::mode needs a path that is not abstract");
  std::string name(path);
  const std::string action = "cannot listen at " + detail::in_quotes(path);
  detail::OwnedSocket socket = detail::own_socket(detail::open_socket(AF_UNIX, SOCK_STREAM), action);
  const int number = socket->descriptor.number();

  long result = address.bind(number);
  if (result == -EADDRINUSE && address.is_stale()) {
    system_call(SYS_unlinkat, AT_FDCWD, name.c_str(), 0);
    result = address.bind(number);
  }
  if (result == 0 && !address.is_abstract()) socket->file = std::make_unique<detail::SocketFile>(name);
  if (result == 0 && options.mode) result = system_call(SYS_fchmodat, AT_FDCWD, name.c_str(), *options.mode);
  if (result == 0) result = system_call(SYS_listen, number, INT_MAX);
  detail::check_socket_result(result, action);
  return {std::move(socket), std::move(name)};
}

UnixStream UnixListener::accept() {
  detail::SocketCall call(socket(), detail::Direction::kRead, detail::kCannotAccept);
  detail::enter_socket_call();
  return UnixStream(call.accept(nullptr));
}

}  // namespace bobbin
