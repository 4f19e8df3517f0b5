#include "tilery/views.h"

#include "api/table.h"
#include "tilery/grids.h"

namespace tilery::api {
namespace {

GridIndexing read_grid_indexing(const Argument& argument) {
  if (argument.text() == "xy") return GridIndexing::xy;
  if (argument.text() == "ij") return GridIndexing::ij;
  refuse_choice(argument, "xy or ij");
}

std::vector<Shape> read_shapes(const Argument& argument) {
  std::vector<Shape> shapes;
  argument.for_each([&](const Argument& item) { shapes.push_back(read_integers(item)); });
  return shapes;
}

}  // namespace

template <>
inline constexpr auto kind<GridIndexing> = Kind{"str", read_grid_indexing};
template <>
inline constexpr auto kind<std::vector<Shape>> = Kind{"Sequence[Integers]", read_shapes};

namespace {

void add_shapes(Family& f) {
  f.gives = Gives::view;
  f.add("reshape(x, shape, *, copy=None)",
        "The same elements in row-major order. One extent may be -1. It is a view if strides "
        "allow it, or as `copy` says.",
        [](Tensor x, Shape shape, std::optional<bool> /*copy*/) { return reshape(x, shape); });
  f.add("expand_dims(x, axis=0)", "Inserts an axis of extent 1.", expand_dims);
  f.add("squeeze(x, axis=None)", "Drops axes of extent 1; by default all of them.", squeeze);
  f.gives = Gives::read_only_view;
  f.add("broadcast_to(x, shape)", "Repeats `x` along its missing and unit axes.", broadcast_to);
  f.add("broadcast_arrays(*arrays) -> list[Tensor]",
        "Each tensor in the shape that all broadcast to.", broadcast_arrays);
  f.add("broadcast_shapes(*shapes) -> tuple[int, ...]", "The shape that all broadcast to.",
        [](std::vector<Shape> shapes) {
          Shape common;
          for (const Shape& shape : shapes) common = broadcast_shapes(common, shape);
          return common;
        });
}

void add_axes(Family& f) {
  f.gives = Gives::view;
  f.add("permute_dims(x, axes=None)", "Reorders the axes; by default reverses them.", permute_dims);
  f.add("matrix_transpose(x)", "Swaps the last two axes.", matrix_transpose);
  f.add("moveaxis(x, source, destination)", "Moves axes, and keeps the order of the rest.",
        moveaxis);
  f.add("flip(x; axis=None)", "Reverses axes; by default all.", flip);
  f.gives = Gives::array;
  f.add("roll(x, shift; axis=None)",
        "Shifts elements, wrapping round. Without an axis, as if flattened.",
        [](Tensor x, Shape shifts, Axes axes) {
          return shifts.size() == 1 ? roll(x, shifts[0], axes) : roll(x, shifts, axes);
        });
}

void add_joining(Family& f) {
  f.add("concat(arrays; axis=0)", "Joins tensors along an axis; with None, flattened.", concat)
      .gives = Gives::array;
  f.add("stack(arrays; axis=0)", "Joins tensors of one shape along a new axis.", stack);
  f.add("unstack(x; axis=0) -> tuple[Tensor, ...]", "The slices along an axis.", unstack).gives =
      Gives::view;
  f.add("repeat(x, repeats; axis=None)",
        "Repeats each element, by one count or by its own. Without an axis, flattens first.",
        [](Tensor x, Array repeats, std::optional<int> axis) {
          return repeats->form() == Argument::Form::number
                     ? repeat(x, as<std::int64_t>(*repeats), axis)
                     : repeat(x, as<Places>(*repeats), axis);
        });
  f.add("tile(x, repetitions)", "Repeats the whole tensor along each axis.", tile);
}

void add_borders(Family& f) {
  f.add("pad(x, pad_width, mode='constant', *, constant_values=0)",
        "Adds borders as NumPy does. `mode` is 'constant', 'edge', 'reflect' or 'wrap'.",
        [](Tensor x, std::vector<PadWidth> widths, PadMode mode, Number value) {
          return pad(x, widths, {mode, value.in(x.dtype())});
        });
  f.gives = Gives::read_only_view;
  f.add("sliding_window_view(x, window_shape, axis=None)",
        "Every window of a shape. Positions replace the axes, and the window's own come last.",
        sliding_window_view);
  f.add("diagonal(x; offset=0, axis1=-2, axis2=-1)", "Drops two axes and appends their diagonal.",
        [](Tensor x, std::int64_t offset, int axis1, int axis2) {
          return diagonal(x, {offset, axis1, axis2});
        });
}

void add_grids(Family& f) {
  f.add("diff(x, *, axis=-1, n=1, prepend=None, append=None)",
        "Each element less the one before it, `n` times over.",
        [](Tensor x, int axis, std::int64_t n, std::optional<Operand> prepend,
           std::optional<Operand> append) { return diff(x, {axis, n, prepend, append}); })
      .gives = Gives::array;
  f.add("tril(x; k=0)", "Zeros above diagonal `k` of each matrix.", tril);
  f.add("triu(x; k=0)", "Zeros below diagonal `k` of each matrix.", triu);
  f.add("meshgrid(*arrays, indexing='xy') -> list[Tensor]",
        "Each vector, broadcast along the axes of the others. Nothing is stored.", meshgrid);
}

}  // namespace

void add_views(Table& table) {
  add_shapes(table.emplace_back("Shapes", "views.h shape.h"));
  add_axes(table.emplace_back("Axes", "views.h"));
  add_joining(table.emplace_back("Joining", "views.h"));
  add_borders(table.emplace_back("Borders and windows", "views.h"));
  add_grids(table.emplace_back("Differences, triangles, grids", "grids.h"));
}

}  // namespace tilery::api
