#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/fail.h"
#include "ops/custom/traced_reducer.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/evaluation.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery {
namespace {

constexpr std::int64_t trial_count = 1024;

/// The first half are small whole numbers, so that there are ties.
Tensor random_reals(std::mt19937_64& random, double lowest) {
  std::uniform_real_distribution<double> any(lowest, 100);
  std::vector<double> values(trial_count);
  for (std::int64_t i = 0; i < trial_count; ++i) {
    values[i] = i < trial_count / 2 ? std::trunc(any(random) / 30) : any(random);
  }
  return asarray(values);
}

Tensor random_values(std::mt19937_64& random, DType dtype) {
  Tensor values = random_reals(random, kind_of(dtype) == Kind::unsigned_integer ? 0 : -100);
  if (kind_of(dtype) == Kind::complex)
    values = values + random_reals(random, -100) * std::complex(0.0, 1.0);
  return astype(dtype == bool_ ? values > 0 : values, dtype);
}

Tensor agree(const Tensor& a, const Tensor& b) {
  if (kind_of(a.dtype()) < Kind::real) return a == b;
  // The 1 allows for a result near 0 that is the difference of larger terms.
  const Tensor allowed = std::sqrt(finfo(a.dtype()).eps) * (minimum(abs(a), abs(b)) + 1);
  return (a == b) | (isnan(a) & isnan(b)) | (abs(a - b) < allowed);
}

/// Whether a field differs by no more than a few roundings of its `terms`.
Tensor differs_by_rounding(const Tensor& x, const Tensor& y, const Fields& terms) {
  if (kind_of(x.dtype()) < Kind::real) return x == y;
  constexpr int roundings = 64;
  // The least term, because another may be a huge number that stands for no element.
  Tensor least = abs(terms[0]);
  for (const Tensor& term : terms) least = minimum(least, abs(term));
  const Tensor allowed = roundings * finfo(x.dtype()).eps * (minimum(abs(x), abs(y)) + least);
  return (x == y) | (isfinite(allowed) & (abs(x - y) <= allowed));
}

class Checker {
 public:
  Checker(const Reducer& reducer, const std::vector<DType>& dtypes, std::uint64_t seed)
      : reducer_(reducer, dtypes, Device::cpu()), dtypes_(dtypes), random_(seed) {}

  void check() {
    Fields none = reducer_.identity();
    for (Tensor& field : none) field = broadcast_to(field, {trial_count});
    // States of several elements show faults in the weighting of counts.
    for (const auto& [a, b, c] : {std::array{state_of(1), state_of(1), state_of(1)},
                                  std::array{state_of(2), state_of(1), state_of(3)}}) {
      const Terms terms{a, b, c};
      expect("the identity changes a state", "merge(identity, a)", merge(none, a), "a", a, terms);
      expect("the identity changes a state", "merge(a, identity)", merge(a, none), "a", a, terms);
      expect("two identities do not merge into one", "merge(merge(identity, identity), a)",
             merge(merge(none, none), a), "a", a, terms);
      expect("merge is not commutative", "merge(a, b)", merge(a, b), "merge(b, a)", merge(b, a),
             terms);
      expect("merge is not associative", "merge(merge(a, b), c)", merge(merge(a, b), c),
             "merge(a, merge(b, c))", merge(a, merge(b, c)), terms);
    }
  }

 private:
  using Terms = std::array<Fields, 3>;

  /// Evaluated, so that all merges share one kernel.
  static Fields settled(Fields fields) {
    for (Tensor& field : fields) field = broadcast_to(field, {trial_count});
    eval(fields);
    return fields;
  }

  Fields merge(const Fields& a, const Fields& b) const { return settled(reducer_.merge(a, b)); }

  Fields state_of(int elements) {
    if (elements > 1) {
      const Fields first = state_of(1);
      return merge(first, state_of(elements - 1));
    }
    std::vector<Tensor> inputs;
    for (const DType dtype : dtypes_) inputs.push_back(random_values(random_, dtype));
    // No two elements of a trial share an index, and their order differs between trials.
    constexpr int max_elements = 16;
    const Tensor index = astype(random_reals(random_, 0), int64) * max_elements + lifted_++;
    return settled(reducer_.lift(settled(inputs), settled({index})[0]));
  }

  static std::string text_of(const Fields& fields, std::int64_t trial) {
    std::vector<std::string> numbers;
    for (const Tensor& field : fields) numbers.push_back(to_string(field[trial]));
    return fmt::format("({})", fmt::join(numbers, ", "));
  }

  /// States count as equal if they finish alike, now and after one more merge. So do those that
  /// differ by rounding alone, which `finish` may magnify without bound.
  void expect(const char* fault, const char* left_name, const Fields& left, const char* right_name,
              const Fields& right, const Terms& terms) const {
    const auto& [a, b, c] = terms;
    Tensor is_rounding = ones({trial_count}, {.dtype = bool_});
    for (std::size_t i = 0; i < left.size(); ++i) {
      is_rounding = is_rounding & differs_by_rounding(left[i], right[i], {a[i], b[i], c[i]});
      eval(is_rounding);
    }
    for (const auto& [x, y] :
         {std::pair(left, right), std::pair(merge(left, c), merge(right, c))}) {
      const Fields ours = settled(reducer_.finish(x));
      const Fields theirs = settled(reducer_.finish(y));
      for (std::size_t i = 0; i < ours.size(); ++i) {
        const auto holds = (is_rounding | agree(ours[i], theirs[i])).to_vector<bool>();
        const auto trial = std::ranges::find(holds, false) - holds.begin();
        if (trial == trial_count) continue;
        fail<ValueError>("check_reducer: {}: {} is {}, but {} is {}, for a = {}, b = {}, c = {}",
                         fault, left_name, text_of(left, trial), right_name, text_of(right, trial),
                         text_of(a, trial), text_of(b, trial), text_of(c, trial));
      }
    }
  }

  ops::TracedReducer reducer_;
  const std::vector<DType>& dtypes_;
  std::mt19937_64 random_;
  int lifted_ = 0;
};

}  // namespace

void check_reducer(const Reducer& reducer, const std::vector<DType>& dtypes, std::uint64_t seed) {
  Checker(reducer, dtypes, seed).check();
}

}  // namespace tilery
