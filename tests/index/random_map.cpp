#include "random_map.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace tilery::test {
namespace {

/// For each operation: {0} and {1} are the children, and {2} is the number.
using Spellings = std::array<const char*, 8>;

std::string spell(const Tree& tree, const Spellings& spellings) {
  std::array<std::string, 2> children;
  for (std::size_t i = 0; i < tree.children.size(); ++i) {
    children[i] = spell(tree.children[i], spellings);
  }
  return fmt::format(fmt::runtime(spellings[static_cast<std::size_t>(tree.op)]), children[0],
                     children[1], tree.number);
}

}  // namespace

std::int64_t Tree::operator()(const Point& point) const {
  if (op == Op::dimension) return point[number];
  const auto x = children[0](point);
  if (op == Op::add) return x + children[1](point);
  if (op == Op::subtract) return x - children[1](point);
  if (op == Op::shift) return x + number;
  if (op == Op::scale) return x * number;
  const auto rest = (x % number + number) % number;
  if (op == Op::mod) return rest;
  return (x - rest) / number + (op == Op::ceildiv && rest != 0 ? 1 : 0);
}

std::string Tree::mlir() const {
  return spell(*this, {"d{2}", "({0} + {1})", "({0} - {1})", "({0} + {2})", "({2} * ({0}))",
                       "{0} floordiv {2}", "{0} ceildiv {2}", "{0} mod {2}"});
}

std::string Tree::isl() const {
  return spell(*this, {"d{2}", "({0} + {1})", "({0} - {1})", "({0} + ({2}))", "({2} * ({0}))",
                       "floor(({0}) / {2})", "ceil(({0}) / {2})", "(({0}) mod {2})"});
}

RandomMap::RandomMap(unsigned seed, const Magnitudes& magnitudes)
    : magnitudes_(magnitudes), random_(seed) {
  for (auto count = 1 + below(3); count > 0; --count) {
    offsets.push_back(with_sign(magnitudes.offset));
    sizes.push_back(positive(magnitudes.size));
  }
  for (auto count = 1 + below(3); count > 0; --count) results.push_back(tree(1 + below(5)));
}

std::int64_t RandomMap::below(std::size_t count) {
  return static_cast<std::int64_t>(random_() % count);
}

std::int64_t RandomMap::positive(std::int64_t limit) {
  const double share = std::ldexp(static_cast<double>(random_() >> 11), -53);
  return static_cast<std::int64_t>(std::pow(static_cast<double>(limit + 1), share));
}

std::int64_t RandomMap::with_sign(std::int64_t limit) {
  const auto magnitude = positive(limit);
  return below(3) == 0 ? -magnitude : magnitude;
}

Tree RandomMap::tree(std::int64_t depth) {
  using enum Tree::Op;
  if (depth == 0) return {dimension, below(sizes.size())};
  constexpr std::array choices{add,   add,      subtract, shift, scale,
                               scale, floordiv, ceildiv,  mod,   mod};
  Tree node{choices[below(choices.size())], 0, {tree(depth - 1)}};
  if (node.op == add || node.op == subtract) {
    node.children.push_back(tree(below(2) == 0 ? depth - 1 : below(depth)));
  } else if (node.op == shift || node.op == scale) {
    node.number = with_sign(node.op == shift ? magnitudes_.offset : magnitudes_.factor);
  } else {
    node.number = 1 + positive(magnitudes_.divisor - 1);
  }
  return node;
}

std::string RandomMap::text() const {
  constexpr std::array dimensions{"d0", "d0, d1", "d0, d1, d2"};
  std::vector<std::string> texts;
  for (const Tree& result : results) texts.push_back(result.mlir());
  return fmt::format("({}) -> ({})", dimensions[sizes.size() - 1], fmt::join(texts, ", "));
}

std::string RandomMap::description() const {
  return fmt::format("{} at {} of size {}", text(), to_string(offsets), to_string(sizes));
}

bool box_contains(const Point& offsets, const Shape& sizes, const Point& point) {
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (point[i] < offsets[i] || point[i] - offsets[i] >= sizes[i]) return false;
  }
  return true;
}

}  // namespace tilery::test
