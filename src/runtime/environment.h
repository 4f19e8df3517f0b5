#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace tilery::runtime {

/// An empty variable counts as not set.
inline std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace tilery::runtime
