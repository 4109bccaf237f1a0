#pragma once

#include <sys/socket.h>

#include <array>

#include "base/owned_descriptor.hpp"
#include "fuzz/fuzzer.hpp"

namespace bobbin::fuzz {

/// The two ends of a connection, neither of which blocks.
struct SocketPair {
  detail::OwnedDescriptor client;
  detail::OwnedDescriptor server;
};

inline SocketPair make_socket_pair() {
  std::array<int, 2> ends{};
  expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "the fuzzer has sockets");
  return {.client = {ends[0], "cannot connect"}, .server = {ends[1], "cannot accept"}};
}

}  // namespace bobbin::fuzz
