#include "core/recording.h"

#include <algorithm>
#include <stdexcept>

namespace tilery::tracking {
namespace {

constinit thread_local Recording* active = nullptr;

Recording& recording() {
  if (active == nullptr) throw std::logic_error("a plan's number was read without its lengths");
  return *active;
}

}  // namespace

Recording::Recording(std::span<const std::int64_t> lengths, int first_place)
    : formulas_{first_place} {
  for (const std::int64_t value : lengths) lengths_[value] = add({}, value);
  active = this;
}

Recording::~Recording() { active = nullptr; }

Operand Recording::add(const Formulas::Step& step, std::int64_t result) {
  formulas_.steps.push_back(step);
  return {result, formulas_.first_place + static_cast<int>(formulas_.steps.size() - 1)};
}

Integer length(std::int64_t value) {
  if (active == nullptr || !active->lengths_.contains(value)) return value;
  return Integer(active->lengths_[value]);
}

Operand record(Function function, Operand a, Operand b) {
  Recording& self = recording();
  const auto result = function(a.bits, b.bits);
  const auto is_settled = [&](Operand x) {
    return !x.varies() || self.step_of(x).min == self.step_of(x).max;
  };
  if (is_settled(a) && is_settled(b)) return {result};
  const auto [known, is_new] = self.known_.try_emplace(
      {reinterpret_cast<std::uintptr_t>(function), a.bits, a.place, b.bits, b.place});
  if (is_new) known->second = self.add({function, a, b}, result);
  return known->second;
}

void confine(Operand x, std::int64_t min, std::int64_t max) {
  if (!x.varies()) return;
  Formulas::Step& step = recording().step_of(x);
  step.min = std::max(step.min, min);
  step.max = std::min(step.max, max);
}

bool record_less(Operand a, Operand b) {
  const bool is_less = a.bits < b.bits;
  if (a.place == b.place) return false;
  if (a.varies() && b.varies()) return derive(std::less(), Integer(a), Integer(b)) != 0;
  // One is fixed, and bounds the other.
  if (is_less) {
    confine(a, INT64_MIN, b.bits - 1);
    confine(b, a.bits + 1, INT64_MAX);
  } else {
    confine(a, b.bits, INT64_MAX);
    confine(b, INT64_MIN, a.bits);
  }
  return is_less;
}

}  // namespace tilery::tracking
