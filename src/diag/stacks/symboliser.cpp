#include "diag/stacks/symboliser.hpp"

#include <dwarf.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "diag/stacks/debug_index.hpp"
#include "diag/stacks/function_name.hpp"

namespace bobbin::detail {
namespace {

constexpr std::string_view kParkFunction = "bobbin::detail::Parker::park";
constexpr std::string_view kInternalPrefix = "bobbin::detail::";
constexpr std::string_view kForwardingFunctions[]{"std::__invoke",   "std::invoke",    "std::_Function_handler",
                                                  "std::function::", "std::thread::_", "bobbin_stack_"};
constexpr std::string_view kRuntimePrefixes[]{"bobbin::", "std::", "__"};
constexpr std::string_view kSystemLibraries[]{"libc.so", "libstdc++.so", "[vdso"};

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) noexcept {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// With little debug information an inlined function has no namespace, so only its file tells whose it is.
bool is_runtime_file(std::string_view path) noexcept {
  constexpr std::string_view kThisFile = __FILE__;
  constexpr std::string_view kSources = kThisFile.substr(0, kThisFile.rfind("diag/"));
  return (kSources.starts_with('/') && path.starts_with(kSources)) ||
         path.find("/include/bobbin/") != std::string_view::npos || path.find("/c++/") != std::string_view::npos;
}

// `frames` are those of one address, so the last is the function and the others are inlined in it.
void remove_forwarding_frames(SourceStack& frames) {
  const auto is_forwarding = [](const SourceFrame& frame) {
    return starts_with_any(frame.function, kForwardingFunctions);
  };
  const bool keeps_function = !is_forwarding(frames.back());
  std::erase_if(frames, [&](const SourceFrame& frame) {
    return is_forwarding(frame) || (keeps_function && frame.is_inlined && frame.function.starts_with(kInternalPrefix));
  });
}

std::string file_and_line(const char* file, Dwarf_Word line) {
  if (file == nullptr) return {};
  return line != 0 ? fmt::format("{}:{}", file, line) : file;
}

std::string place_of_code(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return file_and_line(dwarf_linesrc(row, nullptr, nullptr), static_cast<Dwarf_Word>(line));
}

std::string place_of_call(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Attribute attribute;
  Dwarf_Files* files = nullptr;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line);
  return file_and_line(dwarf_filesrc(files, file, nullptr, nullptr), line);
}

const char* linkage_name(Dwarf_Die& function) noexcept {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
}

}  // namespace

std::string SourceFrame::compact() const { return fmt::format("{}({})", function, place.substr(place.rfind('/') + 1)); }

SourceStack without_wait_internals(SourceStack stack) {
  const auto program = std::ranges::find(stack, false, &SourceFrame::is_in_runtime);
  const auto is_internal = [](const SourceFrame& frame) { return frame.function.starts_with(kInternalPrefix); };
  if (program != stack.end()) stack.erase(std::remove_if(stack.begin(), program, is_internal), program);
  return stack;
}

Symboliser::Symboliser(const Modules& modules) : modules_(modules), index_(std::make_unique<DebugIndex>()) {}

Symboliser::~Symboliser() = default;

SourceStack Symboliser::symbolise(const CallChain& chain) {
  SourceStack stack;
  for (const std::uintptr_t address : chain) {
    const auto [frames, is_new] = known_.try_emplace(address);
    if (is_new) frames->second = frames_at(address);
    for (const SourceFrame& frame : frames->second) {
      if (frame.function == kParkFunction && std::ranges::all_of(stack, &SourceFrame::is_in_runtime)) stack.clear();
      stack.push_back(frame);
    }
  }
  if (chain.size() == Unwinder::kMostFrames) stack.push_back({.function = "...", .place = "more frames"});
  return stack;
}

SourceStack Symboliser::frames_at(std::uintptr_t address) {
  Dwarf_Addr bias = 0;
  Dwfl_Module* module = modules_.at(address);
  Dwarf* file = module != nullptr ? dwfl_module_getdwarf(module, &bias) : nullptr;
  Dwarf_Die* unit = file != nullptr ? index_->unit_at(file, address - bias) : nullptr;
  std::vector<Dwarf_Die> functions =
      unit != nullptr ? index_->functions_at(*unit, address - bias) : std::vector<Dwarf_Die>();

  SourceStack frames;
  std::string place = unit != nullptr ? place_of_code(*unit, address - bias) : std::string();
  for (; functions.size() > 1; functions.pop_back()) {
    Dwarf_Die& inlined = functions.back();
    const char* symbol = linkage_name(inlined);
    frames.push_back({.function = symbol != nullptr ? function_name_of_symbol(symbol) : index_->qualified_name(inlined),
                      .place = std::exchange(place, place_of_call(*unit, inlined)),
                      .is_inlined = true});
  }
  const char* symbol = modules_.symbol_at(address).name;
  frames.push_back({.function = symbol != nullptr ? function_name_of_symbol(symbol) : "", .place = std::move(place)});
  const std::string place_in_module = modules_.place_of(address);
  for (SourceFrame& frame : frames) {
    frame.is_in_runtime = starts_with_any(place_in_module, kSystemLibraries) ||
                          starts_with_any(frame.function, kRuntimePrefixes) || is_runtime_file(frame.place);
    if (frame.function.empty()) frame.function = "??";
    if (frame.place.empty()) frame.place = place_in_module;
  }
  remove_forwarding_frames(frames);
  return frames;
}

}  // namespace bobbin::detail
