#include <algorithm>
#include <climits>
#include <map>
#include <numeric>
#include <queue>
#include <tuple>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/contraction/subscripts.h"
#include "tilery/contraction.h"
#include "tilery/elementwise.h"

namespace tilery {
namespace {

using ops::Label;
using ops::Labelled;
using ops::Labels;

/// In the order of their first places.
Labels distinct_labels(const Labels& labels) {
  Labels distinct;
  for (const Label label : labels) {
    if (std::ranges::count(distinct, label) == 0) distinct.push_back(label);
  }
  return distinct;
}

/// Pairing takes time and memory with the square of this.
constexpr std::size_t max_operands = 1024;

/// Contracts the operands of an equation two at a time. The result of a pair takes the place of its
/// first, and changes the price of no pair that it is not in.
class Pairing {
 public:
  explicit Pairing(ops::Equation equation)
      : operands_(std::move(equation.operands)),
        result_(std::move(equation.result)),
        left_(operands_.size()),
        changed_at_(operands_.size()) {
    std::iota(left_.begin(), left_.end(), 0);
  }

  Tensor finish() && {
    if (left_.size() == 1) return operands_[0].summed_to(result_).tensor;
    if (left_.size() > 2) offer_all();
    while (left_.size() > 2) {
      const Offer best = offers_.top();
      offers_.pop();
      if (best.step >= std::max(changed_at_[best.first], changed_at_[best.second])) take(best);
    }
    return ops::contract("einsum", operands_[left_[0]], operands_[left_[1]], result_);
  }

 private:
  /// Least is best: an outer product last, then by the elements added, then by multiplications.
  using Price = std::tuple<bool, double, double>;

  struct Offer {
    Price price;
    int second;
    int first;
    /// When it was made.
    int step;

    friend auto operator<=>(const Offer&, const Offer&) = default;
  };

  void offer_all() {
    for (const Label label : result_) ++holders_[label];
    for (const int j : left_) count_holder(operands_[j], 1);
    for (const int j : left_) {
      for (int i = 0; i < j; ++i) offer(i, j);
    }
  }

  void offer(int first, int second) {
    offers_.push({price(operands_[first], operands_[second]), second, first, step_});
  }

  void take(const Offer& pair) {
    Labelled& a = operands_[pair.first];
    const Labelled b = std::move(operands_[pair.second]);
    const Labels kept = labels_left_by(a, b);
    count_holder(a, -1);
    count_holder(b, -1);
    a = {ops::contract("einsum", a, b, kept), kept};
    count_holder(a, 1);
    changed_at_[pair.first] = ++step_;
    changed_at_[pair.second] = INT_MAX;
    std::erase(left_, pair.second);
    for (const int other : left_) {
      if (other != pair.first) offer(std::min(other, pair.first), std::max(other, pair.first));
    }
  }

  void count_holder(const Labelled& operand, int change) {
    for (const Label label : operand.labels) holders_[label] += operand.has(label) ? change : 0;
  }

  /// Those that the result or another operand needs; first the shared ones, which make a batch.
  Labels labels_left_by(const Labelled& a, const Labelled& b) const {
    Labels labels = distinct_labels(joined(a.labels, b.labels));
    const auto in_pair = [&](Label label) { return int{a.has(label)} + int{b.has(label)}; };
    std::erase_if(labels, [&](Label label) {
      return in_pair(label) == 0 || in_pair(label) == holders_.at(label);
    });
    std::ranges::stable_partition(labels, [&](Label label) { return in_pair(label) == 2; });
    return labels;
  }

  Price price(const Labelled& a, const Labelled& b) const {
    const auto points = [&](const Labels& labels) {
      double product = 1;
      for (const Label label : labels)
        product *= static_cast<double>((a.has(label) ? a : b).extent(label));
      return product;
    };
    const double given = points(distinct_labels(joined(a.labels, b.labels)));
    const bool is_outer =
        std::ranges::none_of(a.labels, [&](Label label) { return a.has(label) && b.has(label); });
    return {is_outer,
            points(labels_left_by(a, b)) - static_cast<double>(a.tensor.size()) -
                static_cast<double>(b.tensor.size()),
            given};
  }

  std::vector<Labelled> operands_;
  Labels result_;
  /// The places of the operands that are still to be contracted.
  std::vector<int> left_;
  /// The step at which each place last changed, which voids earlier offers.
  std::vector<int> changed_at_;
  int step_ = 0;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
  /// How many operands have each label. The result counts as one.
  std::map<Label, int> holders_;
};

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  if (operands.size() > max_operands) {
    fail<ValueError>("einsum: it takes at most {} operands, not {}", max_operands, operands.size());
  }
  ops::Equation equation = ops::read_subscripts(subscripts, operands);
  const DType dtype = ops::common_dtype(operands);
  for (const Tensor& operand : operands) {
    ops::check_same_device("einsum", operands[0].device(), operand.device());
  }
  // Halves are rounded at the end, and not after each pair.
  const DType working = is_half(dtype) && operands.size() > 2 ? float32 : dtype;
  for (Labelled& operand : equation.operands) {
    operand = operand.arranged(distinct_labels(operand.labels));
    operand.tensor = astype(operand.tensor, working);
  }
  check_shape("einsum", Shape(equation.result.size(), 1));
  return astype(Pairing(std::move(equation)).finish(), dtype);
}

}  // namespace tilery
