#pragma once

#include <algorithm>
#include <functional>
#include <random>
#include <span>
#include <vector>

#include "index/expr.h"

namespace tilery::test {

/// A random index expression, beside a plain function that computes the same without the library.
struct RandomExpr {
  index::Expr expr;
  std::function<std::int64_t(std::span<const std::int64_t>)> value;
};

class ExprGenerator {
 public:
  explicit ExprGenerator(unsigned seed) : random_(seed) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

  index::Extents extents() { return {between(1, 9), between(1, 6), between(1, 4)}; }

  /// Over three variables. Factors and divisors often share divisors, so that rewrites apply.
  RandomExpr expr(int depth) {
    const auto choice = depth == 0 ? 0 : between(0, 7);
    if (choice == 0) {
      const auto var = static_cast<index::Var>(between(0, 2));
      return {index::Expr::variable(var), [=](auto point) { return point[var]; }};
    }
    const RandomExpr a = expr(depth - 1);
    if (choice <= 3) {
      const RandomExpr b = expr(depth - 1);
      const auto factor = smooth_number() * (between(0, 3) == 0 ? -1 : 1);
      const auto offset = between(0, 1) * between(-9, 9);
      return {a.expr * factor + b.expr + offset,
              [=](auto point) { return a.value(point) * factor + b.value(point) + offset; }};
    }
    const auto c = smooth_number();
    const auto rest = [=](std::span<const std::int64_t> point) {
      return (a.value(point) % c + c) % c;
    };
    if (choice <= 5) return {mod(a.expr, c), rest};
    if (choice == 6) {
      return {floor_div(a.expr, c), [=](auto point) { return (a.value(point) - rest(point)) / c; }};
    }
    return {clamp(a.expr, c),
            [=](auto point) { return std::clamp<std::int64_t>(a.value(point), 0, c); }};
  }

 private:
  std::int64_t smooth_number() { return between(1, 4) * between(1, 3); }

  std::mt19937 random_;
};

inline std::vector<std::vector<std::int64_t>> all_points(const index::Extents& extents) {
  std::vector<std::vector<std::int64_t>> points(1);
  for (const auto extent : extents) {
    std::vector<std::vector<std::int64_t>> longer;
    for (const auto& point : points) {
      for (std::int64_t i = 0; i < extent; ++i) longer.emplace_back(point).push_back(i);
    }
    points = std::move(longer);
  }
  return points;
}

}  // namespace tilery::test
