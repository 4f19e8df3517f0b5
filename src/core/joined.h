#pragma once

#include <vector>

namespace tilery {

template <class T, class... Rest>
std::vector<T> joined(std::vector<T> all, const Rest&... rest) {
  (all.insert(all.end(), rest.begin(), rest.end()), ...);
  return all;
}

}  // namespace tilery
