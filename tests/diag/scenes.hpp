#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

/// The states that stuck_program can get into, by name. Each takes a count.
using Scenes = std::map<std::string, void (*)(int)>;

/// Those that provoke the recorder's events and the doctor's findings.
Scenes monitored_scenes();

/// Those in which requests are slow, each for a reason of its own.
Scenes slow_scenes();

/// Returns once the statuses in a dump of this process hold `text` at least `count` times.
void await_status(const std::string& text, std::size_t count = 1);

/// Nothing is destroyed, since a destructor would wait for the threads that are stuck.
template <class T, class... Arguments>
T& lasting(Arguments... arguments) {
  static std::vector<T*>& kept = *new std::vector<T*>();
  return *kept.emplace_back(new T(std::move(arguments)...));
}
