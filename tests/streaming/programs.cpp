#include "programs.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace tilery::test {

const std::vector<Program>& programs() {
  using X = const Tensor&;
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
      {"argmax", [](X x) { return argmax(x, {0}); }},
      {"softmax", [](X x) { return exp(x) / sum(exp(x), {1, true}); }},
      {"standardised", [](X x) { return (x - mean(x, {0})) / stddev(x, {0}); }},
      {"large temporary",
       [](X x) {
         const Tensor costly = pow(abs(x), x) * atan2(x, erf(x));
         return costly + roll(costly, 1, 0) + flip(costly) + flip(costly, 1);
       }},
  };
  return all;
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
