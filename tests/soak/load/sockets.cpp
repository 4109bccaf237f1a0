#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <system_error>

#include "soak/load/load.hpp"

namespace bobbin::soak {
namespace {

constexpr std::size_t kBytesPerUnit = 1000;

// Each byte that it reads asks for that many units of that byte.
void serve(TcpStream& client) {
  try {
    for (char request = 0; client.read({&request, 1}) != 0;)
      client.write_all(std::string(request * kBytesPerUnit, request));
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::bad_file_descriptor) throw;
  }
}

// Returns false if the server has left.
bool exchange(Trial& trial, TcpStream& server) {
  const char request = one_in(8) ? 120 : 1;
  std::array<char, 8192> buffer{};
  try {
    server.write_all({&request, 1});
    for (std::size_t left = request * kBytesPerUnit; left > 0;) {
      server.set_timeout(one_in(4) ? short_time() : Duration::forever());
      try {
        const std::size_t size = server.read(buffer);
        if (size == 0) return false;
        const bool is_intact = std::ranges::count(std::span(buffer).first(size), request) == static_cast<long>(size);
        trial.expect(size <= left && is_intact, "a stream delivers what was written");
        left -= size;
      } catch (const Timeout&) {
      }
    }
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::connection_reset && error.code() != std::errc::broken_pipe) throw;
    return false;
  }
  return true;
}

template <class Value>
void set_option(const TcpStream& stream, int option, Value value) {
  setsockopt(stream.native_handle(), SOL_SOCKET, option, &value, sizeof value);
}

}  // namespace

void connection(Trial& trial) {
  TcpListener listener = TcpListener::bind("127.0.0.1", 0);
  TcpStream accepted;
  VirtualThread acceptor = trial.start([&] { accepted = listener.accept(); });
  maybe_pause();
  TcpStream client = TcpStream::connect("127.0.0.1", listener.port());
  set_option(client, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});  // or ports would run out in TIME_WAIT
  acceptor.join();
  trial.expect(accepted.is_open() || trial.has_shortage(), "a connection is accepted");
  if (!accepted.is_open()) return;
  accepted.set_no_delay(true);
  set_option(accepted, SO_SNDBUF, 32 * 1024);  // so that a long reply has to wait

  // The socket closes when the server's task is destroyed, whether or not it has run.
  std::shared_ptr<TcpStream> owner(&accepted, [](TcpStream* stream) { stream->close(); });
  VirtualThread server = trial.start([owner = std::move(owner)] { serve(*owner); });
  for (int turn = 0; turn < 4; ++turn) {
    if (exchange(trial, client)) continue;
    trial.expect(trial.has_shortage(), "a server stays until its client leaves");
    return;
  }

  // Each of these has to end the server's read, as does the stop in its destructor.
  if (one_in(3)) return;
  one_in(2) ? accepted.close() : client.shutdown_write();
  server.join();
}

}  // namespace bobbin::soak
