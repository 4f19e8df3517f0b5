#include "tilery/random.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

auto seeded(Tensor (*draw)(const Scalar&, const Shape&, CreationOptions)) {
  return [=](NumberArgument seed, const Shape& shape, MaybeDType dtype, MaybeDevice device) {
    return draw(to_scalar(seed), shape, {dtype, device});
  };
}

}  // namespace

// python/tilery/random.py has the signatures and the docstrings.
void bind_random(nb::module_& module) {
  module.def("_derive_seed", [](NumberArgument seed, NumberArgument stream) {
    return random::derive_seed(to_scalar(seed), to_scalar(stream));
  });
  module.def("_uniform", seeded(random::uniform), "seed"_a, "shape"_a, "dtype"_a.none(),
             "device"_a.none());
  module.def("_normal", seeded(random::normal), "seed"_a, "shape"_a, "dtype"_a.none(),
             "device"_a.none());
  module.def(
      "_integers",
      [](NumberArgument seed, const Shape& shape, NumberArgument low, NumberArgument high,
         MaybeDType dtype, MaybeDevice device, bool endpoint) {
        return random::integers(to_scalar(seed), shape, to_scalar(low), to_scalar(high),
                                {dtype, device, endpoint});
      },
      "seed"_a, "shape"_a, "low"_a, "high"_a, "dtype"_a.none(), "device"_a.none(), "endpoint"_a);
  module.def(
      "_permutation",
      [](NumberArgument seed, nb::handle count, MaybeDevice device) {
        return random::permutation(to_scalar(seed), to_integer(count), device.value_or(Device()));
      },
      "seed"_a, "n"_a, "device"_a.none());
}

}  // namespace tilery::python
