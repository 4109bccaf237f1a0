#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct Dwfl;
struct Dwfl_Module;

namespace bobbin::detail {

/// The program and its libraries as they are mapped now, read with libdw. Files are opened as they are needed, and
/// debug information is looked for in them and under /usr/lib/debug, never on the network. For one platform thread.
class Modules {
 public:
  struct Symbol {
    const char* name = nullptr;  // mangled; null if there is none
    std::uintptr_t start = 0;
  };

  /// Without /proc it knows no address.
  Modules();

  /// Null if `address` is in no file.
  [[nodiscard]] Dwfl_Module* at(std::uintptr_t address) const noexcept;

  [[nodiscard]] Symbol symbol_at(std::uintptr_t address) const noexcept;

  /// Such as libc.so.6+0x8f0a4.
  [[nodiscard]] std::string place_of(std::uintptr_t address) const;

 private:
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
};

}  // namespace bobbin::detail
