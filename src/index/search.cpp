#include "index/extremes.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <queue>

namespace tilery::index {
namespace {

/// Adding `length` to a variable adds `gain` to an expression, at every point.
struct Period {
  Wide length = 1;
  Wide gain = 0;
};

Wide lcm(Wide a, Wide b) {
  return a / std::gcd(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b)) * b;
}

/// Only a period shorter than `extent` counts, so a gain is the difference of two values.
std::optional<Period> period_of(const Expr& expr, Var var, std::int64_t extent) {
  Period sum;
  for (const auto& [coefficient, atom] : expr.terms()) {
    if (!atom->variables[var]) continue;
    Period period{1, 1};
    if (atom->kind != Atom::Kind::variable) {
      const auto inner = period_of(atom->operand, var, extent);
      if (!inner || (atom->kind == Atom::Kind::clamp && inner->gain != 0)) return std::nullopt;
      const std::int64_t bound = atom->bound;
      const auto repeats = bound / std::gcd(static_cast<std::int64_t>(inner->gain % bound), bound);
      period.length = inner->length * repeats;
      if (period.length >= extent) return std::nullopt;
      period.gain = atom->kind == Atom::Kind::floor_div ? inner->gain * repeats / bound : 0;
    }
    const Wide length = lcm(sum.length, period.length);
    if (length >= extent) return std::nullopt;
    sum = {length, sum.gain * (length / sum.length) +
                       period.gain * (length / period.length) * Wide{coefficient}};
  }
  return sum;
}

/// Always halves the box with the greatest bound, and of equal ones the newest, which is small and
/// so reaches a point soon.
class Search {
 public:
  Search(const Expr& expr, int sign, const Extents& extents) : enclosure_(expr, sign) {
    for (const Var var : enclosure_.variables()) {
      Range& range = box_.emplace_back(0, extents[var] - 1);
      // The maximum lies in the first period or in the last.
      if (const auto period = period_of(expr, var, extents[var])) {
        const auto span = static_cast<std::int64_t>(period->length) - 1;
        range = period->gain * sign > 0 ? Range{range.max - span, range.max} : Range{0, span};
      }
    }
    for (const Range& range : box_) corner_.push_back(range.min);
    attained_ = enclosure_.value(corner_);
  }

  Peak run(std::int64_t work) {
    visit(std::nullopt);
    while (!open_.empty() && open_.top().first > attained_) {
      const auto [bound, place] = open_.top();
      if (spent_ >= work) return {attained_, bound};
      open_.pop();
      halve(place, bound);
    }
    return {attained_, attained_};
  }

 private:
  void halve(std::size_t place, Wide bound) {
    for (const bool upper : {true, false}) {
      std::copy_n(&boxes_[place], box_.size(), box_.begin());
      Range& longest = *std::ranges::max_element(box_, {}, [](Range r) { return r.max - r.min; });
      const auto middle = std::midpoint(longest.min, longest.max);
      longest = upper ? Range{middle + 1, longest.max} : Range{longest.min, middle};
      visit(bound);
    }
  }

  /// Tries a corner of `box_`, and keeps the box if it may hold more.
  void visit(std::optional<Wide> outer_bound) {
    Wide bound = 0;
    do {
      spent_ += enclosure_.cost();
      bound = enclosure_.upper_bound(box_);
      if (bound <= attained_) return;
    } while (fix_monotonic_variables());
    for (std::size_t v = 0; v < box_.size(); ++v) {
      corner_[v] = enclosure_.trends()[v].rise > 0 ? box_[v].max : box_[v].min;
    }
    attained_ = std::max(attained_, enclosure_.value(corner_));
    bound = std::min(bound, outer_bound.value_or(bound));
    if (bound <= attained_) return;
    open_.emplace(bound, boxes_.size());
    boxes_.insert(boxes_.end(), box_.begin(), box_.end());
  }

  bool fix_monotonic_variables() {
    bool changed = false;
    for (std::size_t v = 0; v < box_.size(); ++v) {
      const auto& trend = enclosure_.trends()[v];
      if (box_[v].min == box_[v].max || (trend.may_rise && trend.may_fall)) continue;
      box_[v].min = box_[v].max = trend.may_rise ? box_[v].max : box_[v].min;
      changed = true;
    }
    return changed;
  }

  Enclosure enclosure_;
  std::vector<Range> box_;
  std::vector<std::int64_t> corner_;
  /// Bounds, and where their boxes start in `boxes_`.
  std::priority_queue<std::pair<Wide, std::size_t>> open_;
  std::vector<Range> boxes_;
  Wide attained_ = 0;
  std::int64_t spent_ = 0;
};

}  // namespace

Peak search_peak(const Expr& expr, int sign, const Extents& extents, std::int64_t work) {
  return Search(expr, sign, extents).run(work);
}

}  // namespace tilery::index
