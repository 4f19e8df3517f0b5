#include "programs.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace tilery::test {

const std::vector<Program>& programs() {
  using X = const Tensor&;
  static const auto turned = [](X x) { return reshape(permute_dims(x), x.shape()); };
  static const std::vector<Program> all{
      {"flat roll", [](X x) { return roll(x, 12'345); }},
      {"flip", [](X x) { return flip(x) * 2; }},
      {"transpose", [](X x) { return permute_dims(x); }},
      {"flattened transpose", [](X x) { return roll(reshape(permute_dims(x), {-1}), 77); }},
      {"periodic stencil",
       [](X x) { return roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1) - 4 * x; }},
      {"windows",
       [](X x) {
         return mean(sliding_window_view(pad(x, {{1, 1}}, {PadMode::reflect}), {3, 3}), {{2, 3}});
       }},
      {"zero padding", [](X x) { return pad(x, {{11, 2}, {1, 40}}); }},
      {"pieces", [](X x) { return concat({exp(x), flip(x, 0) * sin(x)}, 1); }},
      {"complex pairs", [](X x) { return stack({x, x * std::complex(0.0, 1.0)}, 2); }},
      {"sparse slice", [](X x) { return x[{Slice{.step = -3}, Slice{.step = 100}}]; }},
      {"sum", [](X x) { return sum(x); }},
      {"sum across nested wraps",
       [](X x) { return sum(roll(pad(x, {{1, 1}}, {PadMode::edge}), 3, 0)); }},
      {"sums across wraps",
       [](X x) { return sum(abs(x - roll(x, 1, 0))) + sum(x * roll(flip(x), 5)); }},
      {"row sums", [](X x) { return sum(x[{Slice{}, Slice{1}}], {1}); }},
      {"column variance", [](X x) { return var(x, {0}); }},
      {"row deviation", [](X x) { return stddev(x, {-1}); }},
      {"row sums of a reshaped transpose", [](X x) { return sum(turned(x), {1}); }},
      {"column variance of two such", [](X x) { return var(turned(turned(x)), {0}); }},
      {"argmax", [](X x) { return argmax(x, {0}); }},
      {"softmax", [](X x) { return exp(x) / sum(exp(x), {1, true}); }},
      {"standardised", [](X x) { return (x - mean(x, {0})) / stddev(x, {0}); }},
      {"large temporary",
       [](X x) {
         const Tensor costly = pow(abs(x), x) * atan2(x, erf(x));
         return costly + roll(costly, 1, 0) + flip(costly) + flip(costly, 1);
       }},
      {"relaxation",
       [](X x) {
         const Slice inner{1, -1};
         Tensor u = x;
         for (int step = 0; step < 12; ++step) {
           const Tensor old = u;
           u[{inner, inner}] = (old[{Slice{2}, inner}] + old[{inner, Slice{0, -2}}]) / 2;
         }
         return u;
       }},
      {"small assignments",
       [](X x) {
         Tensor u = x * 2;
         u[1] = u[0] + u[-1];
         u[{Slice{}, 2}] = sum(x, {1});
         u[{Slice{.step = -2}, Slice{.step = 3}}] = 7;
         return u;
       }},
      {"large assignments",
       [](X x) {
         Tensor u = exp(x);
         u[Slice{1}] = flip(x, 0)[Slice{1}];
         u[{Slice{}, Slice{0, -1}}] = x[{Slice{}, Slice{1}}] + 1;
         return u;
       }},
      {"loop of two states and a sum",
       [](X x) {
         Tensor u = x;
         Tensor v = flip(x);
         for (int step = 0; step < 9; ++step) {
           v = v + roll(u, 1, 0) / 4 - mean(u, {0});
           u = u + v / 8;
         }
         return u;
       }},
  };
  return all;
}

const std::vector<BatchProgram>& batch_programs() {
  using A = const Tensor&;
  using Results = std::vector<Tensor>;
  // Far from singular.
  static const auto dominant = [](A a) {
    const auto n = a.shape().back();
    return a + eye(n, n, {0, a.dtype(), a.device()}) * (4 * n);
  };
  static const std::vector<BatchProgram> all{
      {"eigh",
       [](A a) -> Results {
         const auto [values, vectors] = linalg::eigh(a);
         return {values, vectors};
       },
       false},
      {"vectors alone", [](A a) -> Results { return {linalg::eigh(flip(a)).eigenvectors}; }, false},
      {"one result twice",
       [](A a) -> Results {
         const Tensor sorted = sort(a);
         return {sorted, sorted, sorted * 2};
       },
       false},
      {"svd",
       [](A a) -> Results {
         const auto [u, s, vh] = linalg::svd(a[{ellipsis, Slice{1}}]);
         return {u, s, vh};
       }},
      {"complex qr",
       [](A a) -> Results {
         const auto [q, r] = linalg::qr(a + flip(a, 0) * std::complex(0.0, 1.0));
         return {q, r};
       }},
      {"solve",
       [](A a) -> Results { return {linalg::solve(dominant(a), a[{ellipsis, Slice{0, 2}}])}; }},
      {"solve of one vector",
       [](A a) -> Results { return {linalg::solve(dominant(a), a[{0, 0}])}; }},
      {"inverses in a turned batch",
       [](A a) -> Results {
         const Tensor pairs = reshape(dominant(a)[Slice{1}], {-1, 2, a.shape()[1], a.shape()[1]});
         return {linalg::inv(moveaxis(pairs, 0, 1), {.check = false})};
       }},
      {"determinants", [](A a) -> Results { return {linalg::slogdet(dominant(a)).logabsdet}; }},
      {"cholesky",
       [](A a) -> Results { return {linalg::cholesky(dominant(a), {.check = false})}; }},
      {"sum of a turned result",
       [](A a) -> Results { return {sum(linalg::cholesky(dominant(a)), {{1, 2}})}; }},
      {"lstsq", [](A a) -> Results { return {linalg::lstsq(dominant(a), a).solution}; }},
      {"product",
       [](A a) -> Results { return {matmul(a[Slice{1}], matrix_transpose(a[Slice{0, -1}]))}; }},
      {"symmetric product", [](A a) -> Results { return {matmul(a, matrix_transpose(a))}; }},
      {"fft", [](A a) -> Results { return {fft::fft(a, {.axis = 1})}; }},
      {"fft and back", [](A a) -> Results { return {fft::irfft2(fft::rfft2(a))}; }},
      {"fft of windows that overlap",
       [](A a) -> Results {
         return {fft::rfft(sliding_window_view(reshape(a, {-1}), {32})[Slice{.step = 13}])};
       }},
      {"sorts",
       [](A a) -> Results { return {sort(a, {.axis = 1}), argsort(a, {.descending = true})}; },
       false},
      {"sort of repeated rows",
       [](A a) -> Results { return {sort(broadcast_to(a[{Slice{}, Slice{0, 1}}], a.shape()))}; },
       false},
      {"scans",
       [](A a) -> Results {
         return {cumulative_sum(a, {.axis = 1}), cumulative_max(astype(a * 9, int16), {.axis = 2})};
       },
       false},
      {"long scans",
       [](A a) -> Results { return {cumulative_sum(reshape(a, {a.shape()[0], -1}), {.axis = 1})}; },
       false},
      {"loop of calls and assignments",
       [](A a) -> Results {
         Tensor u = a;
         for (int step = 0; step < 7; ++step) u[Slice{1}] = sort(u[Slice{0, -1}]) - a[Slice{1}];
         return {u};
       },
       false},
  };
  return all;
}

SavedFiles numbered(const std::filesystem::path& folder, const std::vector<Tensor>& tensors) {
  SavedFiles files;
  for (const Tensor& x : tensors) files.emplace_back(folder / std::to_string(files.size()), x);
  return files;
}

std::filesystem::path new_folder() {
  const auto folder =
      std::filesystem::path(testing::TempDir()) / ("tilery-streaming-" + std::to_string(getpid()));
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  return folder;
}

Tensor mapped_noise(const std::filesystem::path& path, const Shape& shape) {
  std::vector<float> values(
      std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
  std::mt19937 random(values.size());
  std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
  save(path, asarray(values, shape));
  return load(path, {.mmap = true});
}

std::string bytes_of(const Tensor& x) {
  const Tensor on_host = x.to(Device::cpu());
  return {static_cast<const char*>(on_host.data()),
          static_cast<std::size_t>(x.size() * itemsize(x.dtype()))};
}

}  // namespace tilery::test
