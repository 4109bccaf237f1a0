#pragma once

#include <elfutils/libdwfl.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace bobbin::detail {

/// Finds the debug information of an address. libdw's own searches need the .debug_aranges that clang leaves out, miss
/// the functions of lambdas, and read a whole unit again for each address. Addresses are the file's, without the bias.
class DebugIndex {
 public:
  /// The compilation unit, or null.
  [[nodiscard]] Dwarf_Die* unit_at(Dwarf* file, Dwarf_Addr address);

  /// The function, and then each call that is inlined in the one before.
  [[nodiscard]] std::vector<Dwarf_Die> functions_at(Dwarf_Die& unit, Dwarf_Addr address);

  /// With the namespaces, classes and functions around it.
  [[nodiscard]] std::string qualified_name(Dwarf_Die entry);

 private:
  struct Range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Die entry;
  };
  using Ranges = std::vector<Range>;

  static void add_ranges(Dwarf_Die& entry, Ranges& ranges);
  [[nodiscard]] static Dwarf_Die* find(Ranges& ranges, Dwarf_Addr address) noexcept;
  [[nodiscard]] Ranges& functions_of(Dwarf_Die& unit);
  void index_children(Dwarf_Die& parent, const Dwarf_Die& scope, Ranges& functions);

  // The keys of the last two are Dwarf_Die::addr.
  std::unordered_map<const Dwarf*, Ranges> units_;
  std::unordered_map<const void*, Ranges> functions_;
  std::unordered_map<const void*, Dwarf_Die> scopes_;
};

}  // namespace bobbin::detail
