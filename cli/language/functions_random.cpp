#include "functions.h"
#include "tilery/random.h"

namespace tilery::cli {

FunctionTable random_functions() {
  using A = const Arguments&;
  const auto floats = [](Tensor (*draw)(const Scalar&, const Shape&, CreationOptions)) {
    return Function{"seed shape * dtype? device?", [=](A a) {
                      return draw(a.scalar("seed"), a.integers("shape"),
                                  a.creation(a.default_device()));
                    }};
  };
  const auto integers = [](A a) {
    const auto [dtype, device] = a.creation(a.default_device());
    return random::integers(a.scalar("seed"), a.integers("shape"), a.scalar("low"),
                            a.scalar("high"), {dtype, device, a.flag("endpoint", false)});
  };
  const auto permutation = [](A a) {
    return random::permutation(a.scalar("seed"), a.integer("n"),
                               *a.creation(a.default_device()).device);
  };
  const auto derive_seed = [](A a) {
    return Scalar(random::derive_seed(a.scalar("seed"), a.scalar("stream")));
  };
  return {
      {"derive_seed", {"seed stream", derive_seed}},
      {"uniform", floats(random::uniform)},
      {"normal", floats(random::normal)},
      {"integers", {"seed shape low high * dtype? device? endpoint?", integers}},
      {"permutation", {"seed n * device?", permutation}},
  };
}

}  // namespace tilery::cli
