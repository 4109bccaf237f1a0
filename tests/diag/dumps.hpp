#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <bobbin/diag/thread_dump.hpp>

#include "support/waiting.hpp"

namespace bobbin::test {

using Strings = std::vector<std::string>;

/// A thread of a JSON dump. What the dump leaves out is empty.
struct DumpedThread {
  std::string id, name, state, status, blocker, waits_for, held_up_by, pinned_by, carrier;
  std::string container, container_parent, container_owner;
  bool is_virtual = false;
  long millis = -1;
  Strings stack;
};

struct Dump {
  Dump() = default;
  explicit Dump(std::string json) : text(std::move(json)) {
    const nlohmann::json dump = nlohmann::json::parse(text).at("threadDump");
    for (const auto& container : dump.at("threadContainers")) {
      EXPECT_EQ(field(container, "threadCount"), std::to_string(container.at("threads").size()));
      for (const auto& thread : container.at("threads")) add(thread, container);
    }
    for (const auto& cycle : dump.at("deadlocks")) deadlocks.push_back(cycle.at("threads").get<Strings>());
  }

  [[nodiscard]] std::vector<DumpedThread> all_named(const std::string& name) const {
    std::vector<DumpedThread> found = threads;
    std::erase_if(found, [&](const DumpedThread& thread) { return thread.name != name; });
    return found;
  }

  /// An empty one if there is none.
  [[nodiscard]] DumpedThread named(const std::string& name) const {
    const std::vector<DumpedThread> found = all_named(name);
    return found.empty() ? DumpedThread() : found.front();
  }

  std::string text;
  std::vector<DumpedThread> threads;
  std::vector<Strings> deadlocks;

 private:
  static std::string field(const nlohmann::json& object, const char* key) {
    return object.contains(key) && !object.at(key).is_null() ? object.at(key).get<std::string>() : "";
  }

  void add(const nlohmann::json& thread, const nlohmann::json& container) {
    threads.push_back({.id = field(thread, "tid"),
                       .name = field(thread, "name"),
                       .state = field(thread, "state"),
                       .status = field(thread, "status"),
                       .blocker = thread.contains("parkBlocker") ? field(thread.at("parkBlocker"), "object")
                                                                 : field(thread, "blockedOn"),
                       .waits_for = field(thread, "waitsFor"),
                       .held_up_by = field(thread, "heldUpBy"),
                       .pinned_by = field(thread, "pinnedBy"),
                       .carrier = field(thread, "carrier"),
                       .container = field(container, "container"),
                       .container_parent = field(container, "parent"),
                       .container_owner = field(container, "owner"),
                       .is_virtual = thread.value("virtual", false),
                       .millis = thread.value("millisInState", -1L),
                       .stack = thread.at("stack").get<Strings>()});
  }
};

inline std::string own_json_dump() { return thread_dump(DumpFormat::kJson); }

/// Dumps until the threads have got to where `holds` wants them.
inline Dump dump_when(const std::function<bool(const Dump&)>& holds,
                      const std::function<std::string()>& take = own_json_dump) {
  Dump dump;
  EXPECT_TRUE(eventually([&] { return holds(dump = Dump(take())); })) << dump.text;
  return dump;
}

inline bool is_waiting(const DumpedThread& thread) {
  return thread.state.ends_with("WAITING") && !thread.stack.empty();
}

inline bool has_deadlock(const Dump& dump) { return !dump.deadlocks.empty(); }

inline auto has_frame(const std::string& pattern) { return testing::Contains(testing::ContainsRegex(pattern)); }

inline bool is_in(const DumpedThread& thread, const std::string& function) {
  return testing::Value(thread.stack, has_frame(function));
}

}  // namespace bobbin::test
