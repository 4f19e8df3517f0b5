#include "tilery/tile_map.h"

#include <algorithm>

#include "api/kinds.h"
#include "argument.h"
#include "casters.h"
#include "memory.h"
#include "module.h"
#include "tilery/creation.h"
#include "tilery/names.h"

namespace tilery::python {
namespace {

// nanobind checks or converts an object, but takes what `attr` gives to be of the type wanted.
bool flag_of(nb::handle given, const char* name) {
  return static_cast<bool>(nb::bool_(nb::handle(nb::getattr(given, name))));
}

std::string text_of(nb::handle given, const char* name) {
  const nb::object value = nb::getattr(given, name);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  throw TypeError(std::string("tile_map: ") + name + " must be a str, not " +
                  nb::inst_name(value).c_str());
}

TileInput to_input(nb::handle given) {
  TileInput input{.tensor = to_tensor(given.attr("tensor")),
                  .border = std::nullopt,
                  .whole = flag_of(given, "whole")};
  if (const nb::object halo = given.attr("halo"); !halo.is_none()) {
    const api::Parameter parameter{.function = "tile_map", .name = "halo"};
    CallContext context({});
    input.halo = api::as<std::vector<PadWidth>>(Argument(parameter, halo, context));
  }
  if (const std::string border = text_of(given, "border"); border != "clip") {
    input.border = {to_choice(pad_mode_from_name, border.c_str(), "tile_map: border",
                              "constant, edge, reflect, wrap or clip"),
                    to_scalar(given.attr("value"), input.tensor.dtype())};
  }
  return input;
}

TileOutput to_output(nb::handle given) {
  return {to_dtype(given.attr("dtype")), to_integers(given.attr("inner_shape")),
          flag_of(given, "per_tile"), flag_of(given, "zeroed")};
}

int to_int(nb::handle value) {
  return static_cast<int>(std::clamp<std::int64_t>(to_integer(value), INT_MIN, INT_MAX));
}

CudaKernel to_kernel(nb::handle given) {
  CudaKernel kernel{.source = text_of(given, "source"),
                    .name = text_of(given, "name"),
                    .group_size = to_int(given.attr("group_size")),
                    .shared_bytes = to_int(given.attr("shared_bytes"))};
  for (const nb::handle number : given.attr("scalars")) kernel.scalars.push_back(to_scalar(number));
  return kernel;
}

/// From `_tile_map._Job`.
struct Job {
  explicit Job(nb::handle given)
      : options{unless_none<Shape, to_integers>(given.attr("tile")),
                unless_none<Shape, to_integers>(given.attr("domain")),
                unless_none<Device, to_device>(given.attr("device"))} {
    for (const nb::handle input : given.attr("inputs")) inputs.push_back(to_input(input));
    for (const nb::handle output : given.attr("outputs")) outputs.push_back(to_output(output));
  }

  std::vector<TileInput> inputs;
  std::vector<TileOutput> outputs;
  TileOptions options;
};

/// A tensor over the slice and its halo, and where the tile lies in that.
nb::tuple describe(const UntypedView& slice) {
  Shape shape;
  Strides strides;
  nb::list core;
  std::int64_t corner = 0;
  for (const auto& [stride, size, begin, end] : slice.axes) {
    shape.push_back(end - begin);
    strides.push_back(stride);
    core.append(nb::slice(-begin, size - begin));
    corner += begin * stride;
  }
  const Tensor tensor =
      slice.data == nullptr
          ? zeros(shape, {.dtype = slice.dtype})
          : borrow(static_cast<const std::byte*>(slice.data) + corner * itemsize(slice.dtype),
                   slice.dtype, shape, {.strides = strides, .owner = slice.owner});
  return nb::make_tuple(to_python(tensor), nb::tuple(core));
}

void call_for_tile(nb::handle function, const HostTile& tile) {
  const nb::gil_scoped_acquire gil;
  Shape offsets;
  Shape sizes;
  for (const auto& [offset, size] : tile.pieces) {
    offsets.push_back(offset);
    sizes.push_back(size);
  }
  nb::list inputs;
  nb::list outputs;
  for (const UntypedView& slice : tile.inputs) inputs.append(describe(slice));
  for (const UntypedView& slice : tile.outputs) outputs.append(describe(slice));
  const nb::tuple arguments = nb::make_tuple(to_python(offsets), to_python(sizes), inputs, outputs);
  const nb::object result = nb::steal(PyObject_CallObject(function.ptr(), arguments.ptr()));
  if (!result.is_valid()) throw nb::python_error();
}

}  // namespace

void bind_tile_map(nb::module_& module) {
  module.def("_tile_map_cpu", [](nb::handle function, nb::handle given) {
    const Job job(given);
    // In a loop or a branch the call is pending, and outlives the caller's reference.
    const auto call = [function, owner = owner_of(function)](const HostTile& tile) {
      call_for_tile(function, tile);
    };
    return tile_map(call, job.inputs, job.outputs, job.options);
  });
  module.def("_tile_map_cuda", [](nb::handle kernel, nb::handle given) {
    const Job job(given);
    return tile_map(to_kernel(kernel), job.inputs, job.outputs, job.options);
  });
  module.def("_check_kernel", [](nb::handle kernel, nb::handle given, int architecture) {
    const Job job(given);
    check_kernel(to_kernel(kernel), job.inputs, job.outputs, job.options, architecture);
  });
}

}  // namespace tilery::python
