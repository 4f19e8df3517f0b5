#include "tilery/random.h"

#include "api/table.h"

namespace tilery::api {

void add_random(Table& table) {
  Family& f = table.emplace_back("[Random numbers](random.md)", "random.h", "random");
  const auto add_floats = [&](std::string name, std::string_view doc,
                              decltype(&random::normal) draw) {
    f.add(name + "(seed, shape, *, dtype=None, device=None)", doc,
          [=](Operand seed, Shape shape, std::optional<DType> dtype, Device device) {
            return draw(seed, shape, {dtype, device});
          });
  };
  add_floats("uniform", "Numbers in [0, 1), by default of float64.", random::uniform);
  add_floats("normal",
             "Normally distributed numbers with mean 0 and variance 1, by default of float64.",
             random::normal);
  f.add("integers(seed, shape, low, high, *, dtype=None, device=None, endpoint=False)",
        "Integers from `low` up to `high`, which comes only with `endpoint`. By default of int64.",
        [](Operand seed, Shape shape, Scalar low, Scalar high, std::optional<DType> dtype,
           Device device, bool endpoint) {
          return random::integers(seed, shape, low, high, {dtype, device, endpoint});
        });
  f.add("permutation(seed, n, *, device=None)", "The int64 numbers below `n`, in a random order.",
        random::permutation);
  f.add("derive_seed(seed, stream) -> int",
        "The seed of one of the 2**64 independent streams that belong to `seed`.",
        random::derive_seed);
}

}  // namespace tilery::api
