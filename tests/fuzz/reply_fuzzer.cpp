// The input is what a process sends back to the bobbin command before it hangs up.

#include <stdexcept>
#include <string>

#include "base/system_files.hpp"
#include "fuzz/socket_pair.hpp"
#include "process/read_reply.hpp"

namespace bobbin::fuzz {
namespace {

std::string read_as_reply(std::string_view bytes) {
  const auto [client, server] = make_socket_pair();
  detail::write_all(server.get(), bytes, "cannot send");
  shutdown(server.get(), SHUT_WR);
  return tool::read_reply(7, client.get(), std::chrono::hours(1));
}

}  // namespace

void check_input(std::string_view input) {
  expect(read_as_reply("ok " + std::to_string(input.size()) + '\n' + std::string(input)) == input,
         "any bytes can be the text of a reply");
  try {
    const std::string text = read_as_reply(input);
    expect(input.find('\n') != std::string_view::npos, "the head of a reply is a line");
    expect(take_until(input, ' ') == "ok", "only an ok is returned");
    std::string_view length = take_until(input, '\n');
    while (length.size() > 1 && length.starts_with('0')) length.remove_prefix(1);
    expect(length == std::to_string(text.size()) && input.starts_with(text), "the text is as long as the head says");
  } catch (const std::runtime_error& error) {
    expect(std::string_view(error.what()).starts_with("process 7 "), "a complaint names the process");
  }
}

}  // namespace bobbin::fuzz
