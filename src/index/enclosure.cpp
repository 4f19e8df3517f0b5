#include "index/enclosure.h"

#include <algorithm>

#include "core/checked.h"

namespace tilery::index {
namespace {

constexpr int fraction_bits = 32;
constexpr Wide one = Wide{1} << fraction_bits;

Range residues(const Expr& operand, std::int64_t modulus) {
  auto stride = modulus;
  for (const Term& term : operand.terms()) stride = gcd(stride, term.coefficient % stride);
  const std::int64_t least = floor_mod(operand.constant(), stride);
  return {least, modulus - stride + least};
}

}  // namespace

Enclosure::Enclosure(const Expr& expr, int sign) {
  const VarSet used = expr.variables();
  for (Var var = 0, count = static_cast<Var>(used.count()); std::ssize(variables_) < count; ++var) {
    if (used[var]) variables_.push_back(var);
  }
  const auto slots = add_step(expr, sign, nullptr) + 1;
  bands_.resize(slots);
  values_.resize(slots);
  trends_.resize(slots * variables_.size());
}

std::size_t Enclosure::add_step(const Expr& sum, int sign, const Atom* atom) {
  std::vector<Addend> addends;
  for (const auto& [coefficient, inner] : sum.terms()) {
    const std::size_t slot = inner->kind == Atom::Kind::variable
                                 ? std::ranges::find(variables_, inner->var) - variables_.begin()
                                 : add_step(inner->operand, 1, inner.get());
    addends.push_back({Wide{coefficient} * sign, slot});
  }
  const bool is_mod = atom != nullptr && atom->kind == Atom::Kind::mod;
  steps_.push_back({atom, Wide{sum.constant()} * sign, addends_.size(),
                    addends_.size() + addends.size(),
                    is_mod ? residues(sum, atom->bound) : Range{}});
  addends_.insert(addends_.end(), addends.begin(), addends.end());
  return variables_.size() + steps_.size() - 1;
}

Enclosure::Band Enclosure::enclose_sum(const Step& step, std::span<Trend> trends) {
  Band sum{step.constant, step.constant, step.constant * one, step.constant * one};
  std::ranges::fill(trends, Trend{});
  for (auto i = step.first_addend; i < step.end_addend; ++i) {
    const auto [coefficient, slot] = addends_[i];
    const Band& band = bands_[slot];
    const bool positive = coefficient > 0;
    sum.min += coefficient * (positive ? band.min : band.max);
    sum.max += coefficient * (positive ? band.max : band.min);
    sum.below += coefficient * (positive ? band.below : band.above);
    sum.above += coefficient * (positive ? band.above : band.below);
    const auto inner = trends_of(slot);
    for (std::size_t v = 0; v < trends.size(); ++v) {
      trends[v].rise += coefficient * inner[v].rise;
      trends[v].may_rise |= positive ? inner[v].may_rise : inner[v].may_fall;
      trends[v].may_fall |= positive ? inner[v].may_fall : inner[v].may_rise;
    }
  }
  Wide lowest = sum.below;
  Wide highest = sum.above;
  for (const Trend& trend : trends) (trend.rise < 0 ? lowest : highest) += trend.rise;
  sum.min = std::max(sum.min, -(-lowest >> fraction_bits));
  sum.max = std::min(sum.max, highest >> fraction_bits);
  return sum;
}

Enclosure::Band Enclosure::enclose_atom(const Step& step, Band operand, std::span<Trend> trends) {
  const auto level = [&](Wide min, Wide max) {
    for (Trend& trend : trends) {
      trend = min == max ? Trend{} : Trend{0, trend.may_rise, trend.may_fall};
    }
    return Band{min, max, min * one, max * one};
  };
  const std::int64_t bound = step.atom->bound;
  if (step.atom->kind == Atom::Kind::clamp) {
    if (operand.min >= 0 && operand.max <= bound) return operand;
    return level(std::clamp<Wide>(operand.min, 0, bound), std::clamp<Wide>(operand.max, 0, bound));
  }
  const Wide first = tilery::floor_div(static_cast<std::int64_t>(operand.min), bound);
  const Wide last = tilery::floor_div(static_cast<std::int64_t>(operand.max), bound);
  if (step.atom->kind == Atom::Kind::mod) {
    if (first == last) {
      const Wide shift = first * bound;
      return {operand.min - shift, operand.max - shift, operand.below - shift * one,
              operand.above - shift * one};
    }
    for (Trend& trend : trends) trend.may_rise = trend.may_fall = trend.may_rise || trend.may_fall;
    return level(step.wrapped.min, step.wrapped.max);
  }
  if (first == last) return level(first, last);
  // (x - c + 1) / c <= x floordiv c <= x / c, and each rise loses less than a last bit.
  const Wide rounding = std::ssize(trends) + 1;
  const Wide below = (operand.below - (bound - 1) * one) / bound - rounding;
  const Wide above = operand.above / bound + rounding;
  if (above - below > (last - first + 1) * one) return level(first, last);
  for (Trend& trend : trends) {
    if (trend.rise != 0) trend.rise /= bound;
  }
  return {first, last, below, above};
}

Wide Enclosure::upper_bound(std::span<const Range> box) {
  std::size_t slot = 0;
  for (const auto [min, max] : box) {
    bands_[slot] = {min, max, min * one, min * one};
    trends_of(slot)[slot] = {(max - min) * one, max > min, false};
    ++slot;
  }
  for (const Step& step : steps_) {
    const auto trends = trends_of(slot);
    const Band sum = enclose_sum(step, trends);
    bands_[slot++] = step.atom == nullptr ? sum : enclose_atom(step, sum, trends);
  }
  return bands_.back().max;
}

Wide Enclosure::value(std::span<const std::int64_t> point) {
  auto next = std::ranges::copy(point, values_.begin()).out;
  for (auto step = steps_.begin();; ++step) {
    Wide sum = step->constant;
    for (auto i = step->first_addend; i < step->end_addend; ++i) {
      sum += addends_[i].coefficient * values_[addends_[i].slot];
    }
    if (step->atom == nullptr) return sum;
    *next++ = apply(step->atom->kind, static_cast<std::int64_t>(sum), step->atom->bound);
  }
}

}  // namespace tilery::index
