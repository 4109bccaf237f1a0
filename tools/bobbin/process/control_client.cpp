#include "process/control_client.hpp"

#include <sys/socket.h>

#include "process/read_reply.hpp"
#include "process/target.hpp"

namespace bobbin::tool {

std::string ask(pid_t process, std::string_view request, std::chrono::milliseconds timeout) {
  const detail::OwnedDescriptor socket = connect_to(process);
  const std::string line = std::string(request) + '\n';
  // A request fits the socket's buffer. If it cannot be sent, the reply or its absence says why.
  send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  return read_reply(process, socket.get(), timeout);
}

}  // namespace bobbin::tool
