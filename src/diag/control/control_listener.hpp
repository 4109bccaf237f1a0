#pragma once

#include <sys/types.h>

#include <string>

#include <bobbin/base/detail/immovable.hpp>

#include "base/owned_descriptor.hpp"

namespace bobbin::detail {

/// A listening Unix socket of mode 0600, in a folder that only its user can enter.
class ControlListener : Immovable {
 public:
  /// Makes the folder if it is missing, and replaces a socket that nobody listens to. Throws std::system_error if the
  /// folder is not the user's alone, or `path` is in use.
  explicit ControlListener(std::string path);

  /// Closes the socket and removes its file.
  ~ControlListener();

  [[nodiscard]] int descriptor() const noexcept { return socket_.get(); }

  /// False once the program has closed the descriptor, whose number may by now belong to another file.
  [[nodiscard]] bool is_intact() const noexcept;

  /// Does nothing in a forked child. Safe while another thread serves.
  void remove_file() const noexcept;

  /// Closes the descriptor and leaves the file. Safe in a forked child.
  void abandon() noexcept;

  /// Removes the sockets that killed processes have left in the folder.
  void sweep_folder() const;

 private:
  [[nodiscard]] std::string folder() const { return path_.substr(0, path_.rfind('/')); }

  std::string path_;
  long process_ = system_call(SYS_getpid);
  OwnedDescriptor socket_;
  ino_t inode_;
};

}  // namespace bobbin::detail
