#include <algorithm>
#include <map>
#include <tuple>

#include "core/dtype.h"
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

/// Contracts the operands of an equation two at a time.
class Pairing {
 public:
  explicit Pairing(ops::Equation equation)
      : operands_(std::move(equation.operands)), result_(std::move(equation.result)) {}

  Tensor finish() && {
    if (operands_.size() == 1) return operands_[0].summed_to(result_).tensor;
    while (operands_.size() > 2) {
      count_holders();
      const auto [i, j] = best_pair();
      const Labels kept = labels_left_by(operands_[i], operands_[j]);
      operands_[i] = {ops::contract("einsum", operands_[i], operands_[j], kept), kept};
      operands_.erase(operands_.begin() + j);
    }
    return ops::contract("einsum", operands_[0], operands_[1], result_);
  }

 private:
  void count_holders() {
    holders_.clear();
    for (const Label label : result_) ++holders_[label];
    for (const Labelled& operand : operands_) {
      for (const Label label : operand.labels) holders_[label] += operand.has(label) ? 1 : 0;
    }
  }

  /// Those that the result or another operand needs; first the shared ones, which make a batch.
  Labels labels_left_by(const Labelled& a, const Labelled& b) const {
    Labels labels = distinct_labels(ops::join_labels(a.labels, b.labels));
    const auto in_pair = [&](Label label) { return int{a.has(label)} + int{b.has(label)}; };
    std::erase_if(labels, [&](Label label) {
      return in_pair(label) == 0 || in_pair(label) == holders_.at(label);
    });
    std::ranges::stable_partition(labels, [&](Label label) { return in_pair(label) == 2; });
    return labels;
  }

  /// Least is best: an outer product last, then by the elements added, then by multiplications.
  std::tuple<bool, double, double> price(const Labelled& a, const Labelled& b) const {
    const auto points = [&](const Labels& labels) {
      double product = 1;
      for (const Label label : labels)
        product *= static_cast<double>((a.has(label) ? a : b).extent(label));
      return product;
    };
    const double given = points(distinct_labels(ops::join_labels(a.labels, b.labels)));
    const bool is_outer =
        std::ranges::none_of(a.labels, [&](Label label) { return a.has(label) && b.has(label); });
    return {is_outer,
            points(labels_left_by(a, b)) - static_cast<double>(a.tensor.size()) -
                static_cast<double>(b.tensor.size()),
            given};
  }

  std::pair<std::ptrdiff_t, std::ptrdiff_t> best_pair() const {
    std::pair<std::ptrdiff_t, std::ptrdiff_t> best{0, 1};
    auto lowest = price(operands_[0], operands_[1]);
    for (std::ptrdiff_t j = 2; j < std::ssize(operands_); ++j) {
      for (std::ptrdiff_t i = 0; i < j; ++i) {
        const auto offer = price(operands_[i], operands_[j]);
        if (offer < lowest) std::tie(lowest, best) = std::pair(offer, std::pair(i, j));
      }
    }
    return best;
  }

  std::vector<Labelled> operands_;
  Labels result_;
  /// How many operands have each label. The result counts as one.
  std::map<Label, int> holders_;
};

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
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
