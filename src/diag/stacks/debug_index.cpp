#include "diag/stacks/debug_index.hpp"

#include <dwarf.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "diag/stacks/function_name.hpp"

namespace bobbin::detail {
namespace {

constexpr int kDeepestScope = 32;  // bounds what a damaged file can make of a chain of references

template <class Visit>
void for_each_child(Dwarf_Die& parent, const Visit& visit) {
  Dwarf_Die child;
  for (int missing = dwarf_child(&parent, &child); missing == 0; missing = dwarf_siblingof(&child, &child))
    visit(child);
}

bool is_class(int tag) noexcept {
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// An inlined call refers to the function's abstract form, and a definition to its declaration.
Dwarf_Die declaration_of(Dwarf_Die entry) noexcept {
  Dwarf_Attribute reference;
  for (int step = 0; step < kDeepestScope; ++step) {
    const bool refers = dwarf_attr(&entry, DW_AT_abstract_origin, &reference) != nullptr ||
                        dwarf_attr(&entry, DW_AT_specification, &reference) != nullptr;
    Dwarf_Die target;
    if (!refers || dwarf_formref_die(&reference, &target) == nullptr) break;
    entry = target;
  }
  return entry;
}

}  // namespace

Dwarf_Die* DebugIndex::unit_at(Dwarf* file, Dwarf_Addr address) {
  const auto [units, is_new] = units_.try_emplace(file);
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       is_new && dwarf_get_units(file, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    add_ranges(entry, units->second);
  }
  return find(units->second, address);
}

std::vector<Dwarf_Die> DebugIndex::functions_at(Dwarf_Die& unit, Dwarf_Addr address) {
  std::vector<Dwarf_Die> functions;
  const Dwarf_Die* function = find(functions_of(unit), address);
  for (auto scope = function != nullptr ? std::optional(*function) : std::nullopt; scope;) {
    Dwarf_Die outer = *std::exchange(scope, std::nullopt);
    if (dwarf_tag(&outer) != DW_TAG_lexical_block) functions.push_back(outer);
    for_each_child(outer, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      const bool has_code = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
      if (!scope && has_code && dwarf_haspc(&child, address) == 1) scope = child;
    });
  }
  return functions;
}

std::string DebugIndex::qualified_name(Dwarf_Die entry) {
  std::string name;
  for (int depth = 0; depth < kDeepestScope; ++depth) {
    entry = declaration_of(entry);
    const char* own = dwarf_diename(&entry);
    std::string part = own != nullptr ? shorten_function_name(own) : "";
    if (part.empty() && is_class(dwarf_tag(&entry))) part = "{lambda}";
    if (!part.empty()) name.insert(0, name.empty() ? part : part + "::");

    Dwarf_Die unit;
    if (dwarf_diecu(&entry, &unit, nullptr, nullptr) != nullptr) static_cast<void>(functions_of(unit));
    const auto scope = scopes_.find(entry.addr);
    if (scope == scopes_.end()) break;
    entry = scope->second;
  }
  return name;
}

// The linker leaves code that it has discarded at address 0.
void DebugIndex::add_ranges(Dwarf_Die& entry, Ranges& ranges) {
  Range range{.start = 0, .end = 0, .entry = entry};
  Dwarf_Addr base = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &range.start, &range.end)) > 0;) {
    if (range.start != 0) ranges.push_back(range);
  }
}

Dwarf_Die* DebugIndex::find(Ranges& ranges, Dwarf_Addr address) noexcept {
  const auto found =
      std::ranges::find_if(ranges, [&](const Range& range) { return address >= range.start && address < range.end; });
  return found != ranges.end() ? &found->entry : nullptr;
}

DebugIndex::Ranges& DebugIndex::functions_of(Dwarf_Die& unit) {
  const auto [functions, is_new] = functions_.try_emplace(unit.addr);
  if (is_new) index_children(unit, {}, functions->second);
  return functions->second;
}

void DebugIndex::index_children(Dwarf_Die& parent, const Dwarf_Die& scope, Ranges& functions) {
  for_each_child(parent, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_lexical_block) index_children(child, scope, functions);
    if (tag != DW_TAG_subprogram && tag != DW_TAG_namespace && !is_class(tag)) return;
    if (tag == DW_TAG_subprogram) add_ranges(child, functions);
    if (scope.addr != nullptr) scopes_.emplace(child.addr, scope);
    index_children(child, child, functions);
  });
}

}  // namespace bobbin::detail
