#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/complex.h"
#include "ops/contraction/labelled.h"
#include "tilery/contraction.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using ops::count_labels;
using ops::Label;
using ops::Labels;

void check_summed_axes(std::string_view operation, const Tensor& a, int a_axis, const Tensor& b,
                       int b_axis) {
  if (a.shape()[a_axis] == b.shape()[b_axis]) return;
  fail<ShapeError>("{}: axis {} of shape {} and axis {} of shape {} differ in extent", operation,
                   a_axis, to_string(a.shape()), b_axis, to_string(b.shape()));
}

/// The rank that two stacks broadcast to.
int stack_rank(std::string_view operation, const Tensor& a, const Shape& a_stack, const Tensor& b,
               const Shape& b_stack) {
  for (auto i = a_stack.rbegin(), j = b_stack.rbegin(); i != a_stack.rend() && j != b_stack.rend();
       ++i, ++j) {
    if (*i == *j || *i == 1 || *j == 1) continue;
    fail<ShapeError>("{}: shapes {} and {} have the stacks {} and {}, which do not broadcast",
                     operation, to_string(a.shape()), to_string(b.shape()), to_string(a_stack),
                     to_string(b_stack));
  }
  return static_cast<int>(std::max(a_stack.size(), b_stack.size()));
}

/// The last of the labels below `rank`.
Labels stack_labels(const Shape& stack, int rank) {
  const auto count = static_cast<int>(stack.size());
  return count_labels(count, rank - count);
}

Tensor sum_over_pairs(std::string_view operation, const Tensor& a, const Tensor& b,
                      const Axes& a_axes, const Axes& b_axes) {
  const auto left = normalize_axes(operation, a_axes, a.ndim());
  const auto right = normalize_axes(operation, b_axes, b.ndim());
  if (left.size() != right.size()) {
    fail<ValueError>("{}: {} axes cannot be paired with {}", operation, left.size(), right.size());
  }
  Labels b_labels = count_labels(b.ndim(), a.ndim());
  Labels result = count_labels(a.ndim() + b.ndim());
  for (std::size_t i = 0; i < left.size(); ++i) {
    check_summed_axes(operation, a, left[i], b, right[i]);
    std::erase(result, left[i]);
    std::erase(result, b_labels[right[i]]);
    b_labels[right[i]] = left[i];
  }
  return ops::contract(operation, {a, count_labels(a.ndim())}, {b, b_labels}, result);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) {
    fail<ShapeError>("matmul: both of the shapes {} and {} need an axis", to_string(a.shape()),
                     to_string(b.shape()));
  }
  check_summed_axes("matmul", a, a.ndim() - 1, b, std::max(b.ndim() - 2, 0));
  const Shape a_stack(a.shape().begin(), a.shape().end() - std::min(a.ndim(), 2));
  const Shape b_stack(b.shape().begin(), b.shape().end() - std::min(b.ndim(), 2));
  const int rank = stack_rank("matmul", a, a_stack, b, b_stack);
  const Label summed = rank;
  const Labels row = a.ndim() > 1 ? Labels{rank + 1} : Labels{};
  const Labels column = b.ndim() > 1 ? Labels{rank + 2} : Labels{};
  const auto join = [](const Labels& stack, const Labels& first, const Labels& second) {
    return joined(stack, first, second);
  };
  return ops::contract("matmul", {a, join(stack_labels(a_stack, rank), row, {summed})},
                       {b, join(stack_labels(b_stack, rank), {summed}, column)},
                       join(count_labels(rank), row, column));
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim())) {
    fail<ValueError>("tensordot: cannot sum over {} axes of shapes {} and {}", count,
                     to_string(a.shape()), to_string(b.shape()));
  }
  return tensordot(a, b, count_labels(count, a.ndim() - count), count_labels(count));
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes) {
  return sum_over_pairs("tensordot", a, b, a_axes, b_axes);
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  const int a_axis = normalize_axis("vecdot", axis, a.ndim());
  const int b_axis = normalize_axis("vecdot", axis, b.ndim());
  check_summed_axes("vecdot", a, a_axis, b, b_axis);
  Shape a_stack = a.shape();
  Shape b_stack = b.shape();
  a_stack.erase(a_stack.begin() + a_axis);
  b_stack.erase(b_stack.begin() + b_axis);
  const int rank = stack_rank("vecdot", a, a_stack, b, b_stack);
  Labels a_labels = stack_labels(a_stack, rank);
  Labels b_labels = stack_labels(b_stack, rank);
  a_labels.insert(a_labels.begin() + a_axis, rank);
  b_labels.insert(b_labels.begin() + b_axis, rank);
  return ops::contract("vecdot", {ops::conjugate(a), a_labels}, {b, b_labels}, count_labels(rank));
}

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return sum_over_pairs("dot", a, b, Labels{}, Labels{});
  return sum_over_pairs("dot", a, b, -1, std::max(b.ndim() - 2, 0));
}

Tensor outer(const Tensor& a, const Tensor& b) {
  return ops::contract("outer", {reshape(a, {a.size()}), {0}}, {reshape(b, {b.size()}), {1}},
                       {0, 1});
}

Tensor trace(const Tensor& x, const TraceOptions& options) {
  const auto axes = normalize_axes("trace", {options.axis1, options.axis2}, x.ndim());
  return sum(diagonal(x, {options.offset, axes[0], axes[1]}), {.axes = -1, .dtype = options.dtype});
}

}  // namespace tilery
