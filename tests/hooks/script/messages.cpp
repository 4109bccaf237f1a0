#include <fcntl.h>
#include <poll.h>
#include <sys/un.h>

#include <cstring>

#include "script.hpp"

namespace script {
namespace {

struct Message {
  explicit Message(std::string bytes) : text(std::move(bytes)) {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
  }

  void make_room_for_control() {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  std::string text;
  iovec part{text.data(), text.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  msghdr header{};
};

void pass_a_descriptor() {
  const Pair sockets = Pair::local(SOCK_STREAM);
  const Pair pipe = Pair::pipe();
  put(sockets.far, "ab");
  const auto sender = later([&] {
    Message message("cd");
    message.make_room_for_control();
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &pipe.far, sizeof(int));
    message.header.msg_controllen = CMSG_SPACE(sizeof(int));
    must(sendmsg(sockets.far, &message.header, 0));
  });
  Message message("........");
  message.make_room_for_control();
  show("all, or up to a descriptor", recvmsg(sockets.near, &message.header, MSG_WAITALL));
  show("  into", message.text);
  show("  control", static_cast<long>(message.header.msg_controllen));
}

void pass_credentials() {
  const Pair sockets = Pair::local(SOCK_STREAM);
  const int on = 1;
  must(setsockopt(sockets.near, SOL_SOCKET, SO_PASSCRED, &on, sizeof on));
  put(sockets.far, "ab");
  Message message("....");
  message.make_room_for_control();
  later([&] { put(sockets.far, "cd"); }),
      show("all, with credentials", recvmsg(sockets.near, &message.header, MSG_WAITALL));
}

void several_at_once() {
  const Pair sockets = Pair::local(SOCK_DGRAM);
  std::array<Message, 3> in{Message("...."), Message("...."), Message("....")};
  std::array<mmsghdr, 3> batch{{{in[0].header, 0}, {in[1].header, 0}, {in[2].header, 0}}};
  put(sockets.far, "a");
  const auto sender = later([&] {
    std::array<Message, 2> out{Message("bb"), Message("ccc")};
    std::array<mmsghdr, 2> both{{{out[0].header, 0}, {out[1].header, 0}}};
    must(sendmmsg(sockets.far, both.data(), 2, 0) == 2 && both[1].msg_len == 3 ? 0 : -1);
  });
  show("three", recvmmsg(sockets.near, batch.data(), 3, 0, nullptr));
  for (std::size_t index = 0; index < 3; ++index) show(in.at(index).text, batch.at(index).msg_len);
  later([&] { put(sockets.far, "d"); }), show("one", recvmmsg(sockets.near, batch.data(), 3, MSG_WAITFORONE, nullptr));
  set_timeout(sockets.near, SO_RCVTIMEO, 10'000);
  show("none", recvmmsg(sockets.near, batch.data(), 3, 0, nullptr));
}

void send_to_full_receiver() {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  scratch_path("log").copy(address.sun_path, sizeof address.sun_path - 1);
  const Pair sockets(socket(AF_UNIX, SOCK_DGRAM, 0), socket(AF_UNIX, SOCK_DGRAM, 0));
  must(bind(sockets.near, generic(&address), sizeof address));
  const auto send_one = [&](int flags) {
    return sendto(sockets.far, "x", 1, flags, generic(&address), sizeof address);
  };
  while (send_one(MSG_DONTWAIT) == 1) {
  }
  const auto receiver = later([&] {
    for (char byte = 0; recv(sockets.near, &byte, 1, MSG_DONTWAIT) == 1;) {
    }
  });
  show("room at the receiver later", send_one(0));
}

void connect_to_full_backlog() {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  scratch_path("socket").copy(address.sun_path, sizeof address.sun_path - 1);
  const Pair first(socket(AF_UNIX, SOCK_STREAM, 0), socket(AF_UNIX, SOCK_STREAM, 0));
  must(bind(first.near, generic(&address), sizeof address));
  must(listen(first.near, 0));
  show("Unix socket", connect(first.far, generic(&address), sizeof address));
  const Pair second(socket(AF_UNIX, SOCK_STREAM, 0), -1);
  set_timeout(second.near, SO_SNDTIMEO, 10'000);
  show("no room in time", connect(second.near, generic(&address), sizeof address));
  set_timeout(second.near, SO_SNDTIMEO, 0);
  later([&] { close(accept(first.near, nullptr, nullptr)); }),
      show("room later", connect(second.near, generic(&address), sizeof address));
}

}  // namespace

void datagrams() {
  sockaddr_in here{};
  sockaddr_in there{};
  const Pair sockets(bind_to_loopback(SOCK_DGRAM, here), bind_to_loopback(SOCK_DGRAM, there));
  const auto sending = [&](std::string_view text) {
    return later([&, text] { must(sendto(sockets.far, text.data(), text.size(), 0, generic(&here), sizeof here)); });
  };
  std::string buffer(4, '.');
  sockaddr_in6 sender{};
  socklen_t size = sizeof sender;
  sending("ab"), show("from", recvfrom(sockets.near, buffer.data(), 4, MSG_WAITALL, generic(&sender), &size));
  show("  size of the address", size);
  show("  its port", sender.sin6_port == there.sin_port ? "right" : "wrong");
  sending("too long"), show("whole length", recv(sockets.near, buffer.data(), 4, MSG_TRUNC));
  sending(""), show("empty", read(sockets.near, buffer.data(), 4));
  Message message("....");
  sending("too long"), show("cut short", recvmsg(sockets.near, &message.header, 0));
  show("  flags", message.header.msg_flags);
  show("to nobody", send(sockets.far, "x", 1, 0));
  show("too large", sendto(sockets.far, pattern(70'000).data(), 70'000, 0, generic(&here), sizeof here));
  show("no errors queued", recvmsg(sockets.near, &message.header, MSG_ERRQUEUE));
  later([&] { shutdown(sockets.near, SHUT_RD); }), show("shut down", recv(sockets.near, buffer.data(), 4, 0));
  pass_a_descriptor();
  pass_credentials();
  several_at_once();
  send_to_full_receiver();
}

void connections() {
  sockaddr_in address{};
  const Pair first(bind_to_loopback(SOCK_STREAM, address), socket(AF_INET, SOCK_STREAM, 0));
  const auto dial = [&](int socket) { return connect(socket, generic(&address), sizeof address); };
  show("refused", dial(first.far));
  show("not listening", accept(first.near, nullptr, nullptr));
  show("not a socket", accept(Pair::pipe().near, nullptr, nullptr));
  show("not a stream", accept(Pair::local(SOCK_DGRAM).near, nullptr, nullptr));
  must(listen(first.near, 0));
  show("bad flags", accept4(first.near, nullptr, nullptr, -1));
  set_timeout(first.near, SO_RCVTIMEO, 10'000);
  show("nobody in time", accept(first.near, nullptr, nullptr));
  set_timeout(first.near, SO_RCVTIMEO, 0);
  fcntl(first.near, F_SETFL, O_NONBLOCK);
  show("nobody now", accept(first.near, nullptr, nullptr));
  fcntl(first.near, F_SETFL, 0);

  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  auto dialler = later([&] { must(dial(first.far)); });
  const Pair accepted(accept4(first.near, generic(&peer), &size, SOCK_CLOEXEC), -1);
  dialler.reset();
  show("accepted from", ntohl(peer.sin_addr.s_addr));
  show("  closes on exec", fcntl(accepted.near, F_GETFD));
  show("  modes", (fcntl(accepted.near, F_GETFL) | fcntl(first.far, F_GETFL)) & O_NONBLOCK);
  show("connected already", dial(first.far));

  // With its backlog full, the listener drops the next SYN.
  const Pair second(socket(AF_INET, SOCK_STREAM, 0), socket(AF_INET, SOCK_STREAM, 0));
  show("into the backlog", dial(second.near));
  pollfd queued{.fd = first.near, .events = POLLIN, .revents = 0};
  must(poll(&queued, 1, -1));
  set_timeout(second.far, SO_SNDTIMEO, 10'000);
  show("not in time", dial(second.far));
  show("still not", dial(second.far));
  set_timeout(second.far, SO_SNDTIMEO, 0);
  later([&] { close(accept(first.near, nullptr, nullptr)); }), show("at last", dial(second.far));
  connect_to_full_backlog();
}

}  // namespace script
