#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "core/joined.h"
#include "ops/transforms/rules.h"

// Rules take lists of operands apart, and put them together again.
namespace tilery::ops {

template <class T>
std::vector<T> first(std::size_t count, const std::vector<T>& all) {
  return {all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count)};
}

template <class T>
std::vector<T> after(std::size_t count, const std::vector<T>& all) {
  return {all.begin() + static_cast<std::ptrdiff_t>(count), all.end()};
}

/// Those of `all` whose flag is set.
template <class T>
std::vector<T> chosen(const std::vector<bool>& flags, const std::vector<T>& all) {
  std::vector<T> some;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i]) some.push_back(all[i]);
  }
  return some;
}

/// `all`, with `some` in the places whose flag is set.
template <class T>
std::vector<T> replaced(const std::vector<bool>& flags, std::vector<T> all, const Tensors& some) {
  auto next = some.begin();
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i]) all[i] = *next++;
  }
  return all;
}

inline Tangents spread(const std::vector<bool>& flags, const Tensors& some) {
  return replaced(flags, Tangents(flags.size()), some);
}

inline Tangents as_tangents(const Tensors& all) { return {all.begin(), all.end()}; }

inline std::vector<bool> presence(const Tangents& all) {
  std::vector<bool> flags;
  for (const Tangent& x : all) flags.push_back(x.has_value());
  return flags;
}

inline Tensors present(const Tangents& all) {
  Tensors some;
  for (const Tangent& x : all) {
    if (x) some.push_back(*x);
  }
  return some;
}

}  // namespace tilery::ops
