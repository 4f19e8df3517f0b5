#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilery::api {

/// "; did you mean 'sum'?", for the end of a message. Empty if none of `known` is near `name`.
std::string suggestion(std::string_view name, const std::vector<std::string_view>& known);

template <class Map>
std::vector<std::string_view> keys_of(const Map& map) {
  std::vector<std::string_view> keys;
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return keys;
}

}  // namespace tilery::api
