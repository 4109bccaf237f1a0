#pragma once

#include <memory>

namespace bobbin::detail {

struct Socket;

struct DeleteSocket {
  void operator()(Socket* socket) const noexcept;
};

/// A socket that is closed with its owner. Null counts as closed.
using OwnedSocket = std::unique_ptr<Socket, DeleteSocket>;

}  // namespace bobbin::detail
