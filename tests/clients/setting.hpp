#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace clients {

/// One of the variables that scripts/with-server sets.
inline std::string setting(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing changes the environment
  if (value == nullptr) throw std::runtime_error(name + " is not set: run this program through scripts/with-server");
  return value;
}

}  // namespace clients
