#include "workloads.h"

#include "plain_loops.h"
#include "tilery/tilery.h"

namespace tilery::bench {
namespace {

using Inputs = const std::vector<Tensor>&;

Tensor multiply_add(Inputs in) { return in[0] * in[1] + in[2]; }
Tensor normalize(Inputs in) { return (in[0] - in[1]) / in[2]; }
Tensor total(Inputs in) { return sum(in[0]); }
Tensor row_sums(Inputs in) { return sum(in[0], {.axes = 1}); }
Tensor column_sums(Inputs in) { return sum(in[0], {.axes = 0}); }
Tensor variance(Inputs in) { return var(in[0], {.axes = 0}); }
Tensor add_transposed(Inputs in) { return in[0] + matrix_transpose(in[1]); }
Tensor complex_magnitude(Inputs in) { return abs(in[0] * conj(in[1])); }
Tensor row_argmax(Inputs in) { return argmax(in[0], {.axes = 1}); }
Tensor running_sum(Inputs in) { return cumulative_sum(in[0]); }

Tensor gelu(Inputs in) {
  const auto& x = in[0];
  return 0.5 * x * (1 + tanh(gelu_scale * (x + gelu_cubic * x * x * x)));
}

Tensor softmax(Inputs in) {
  const auto weights = exp(in[0] - max(in[0], {.axes = 1, .keepdims = true}));
  return weights / sum(weights, {.axes = 1, .keepdims = true});
}

Tensor laplacian(Inputs in) {
  const auto& x = in[0];
  return roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1) - 4 * x;
}

Tensor nearest_centroid(Inputs in) {
  return argmin(sum(square(expand_dims(in[0], 1) - in[1]), {.axes = 2}), {.axes = 1});
}

}  // namespace

std::vector<Workload> workloads(Device device) {
  const std::int64_t scale = device.is_cuda() ? 4 : 1;
  const Shape flat{scale << 25};
  const Shape wide{scale * 8192, 4096};
  const Shape narrow{scale << 22, 8};
  const Shape square(2, device.is_cuda() ? 8192 : 4096);
  const Shape points{scale << 18, 16};
  const Shape pairs{scale << 24};
  return {
      {"a*b + c", {flat, flat, flat}, multiply_add, plain::multiply_add},
      {"gelu", {flat}, gelu, plain::gelu},
      {"(x - m) / s", {{scale << 23, 3}, {3}, {3}}, normalize, plain::normalize},
      {"sum", {{scale << 26}}, total, plain::column_sums},
      {"row sums", {wide}, row_sums, plain::row_sums},
      {"row sums, narrow", {narrow}, row_sums, plain::row_sums},
      {"column sums", {wide}, column_sums, plain::column_sums},
      {"column sums, narrow", {narrow}, column_sums, plain::column_sums},
      {"variance", {wide}, variance, plain::variance},
      {"softmax", {wide}, softmax, plain::softmax},
      {"a + b.T", {square, square}, add_transposed, plain::add_transposed},
      {"laplacian", {square}, laplacian, plain::laplacian},
      {"nearest centroid",
       {points, {centroid_count, points[1]}},
       nearest_centroid,
       plain::nearest_centroid,
       float32,
       points[0] * points[1] * centroid_count},
      {"complex abs", {pairs, pairs}, complex_magnitude, plain::complex_magnitude, complex64},
      {"argmax", {wide}, row_argmax, plain::row_argmax},
      {"cumulative sum", {flat}, running_sum, plain::running_sum},
  };
}

}  // namespace tilery::bench
