#include "tilery/affine_map.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

using SymbolValues = nb::typed<nb::mapping, nb::str, nb::int_>;
template <class T>
using List = nb::typed<nb::list, T>;

AffineMap parse(std::string_view text, const std::optional<SymbolValues>& values) {
  AffineMap::Symbols symbols;
  for (const nb::handle name : values ? values->keys() : nb::list()) {
    symbols[nb::str(name).c_str()] = to_integer((*values)[name]);
  }
  return AffineMap::parse(text, symbols);
}

List<List<nb::str>> monotonicity(const AffineMap& map, const Point& offsets, const Shape& sizes) {
  nb::list table;
  for (const auto& answers : map.monotonicity(offsets, sizes)) {
    nb::list row;
    for (const Monotonicity answer : answers) row.append(to_string(answer));
    table.append(row);
  }
  return table;
}

List<TileSlice> pieces(const AffineMap& map, const Point& offsets, const Shape& sizes, int limit) {
  nb::list list;
  for (TileSlice& piece : map.pieces(offsets, sizes, limit)) list.append(std::move(piece));
  return list;
}

void define_map(nb::class_<AffineMap>& type) {
  type.def_static("parse", parse, "text"_a, "symbols"_a = nb::none(),
                  "Reads MLIR's syntax. `symbols` gives the value of each symbol by its name.")
      .def_prop_ro("dimension_count", &AffineMap::dimension_count)
      .def_prop_ro("result_count", &AffineMap::result_count)
      .def("__call__", &AffineMap::operator(), "point"_a)
      .def("compose", &AffineMap::compose, "inner"_a, "Applies `inner` and then this map.")
      .def("simplify", &AffineMap::simplify, "domain"_a,
           "A map with the same values from 0 up to `domain`, and fewer divisions.")
      .def("monotonicity", monotonicity, "offsets"_a, "sizes"_a,
           "On a tile, for each result and then each dimension: 'constant', 'increasing' (never "
           "falls), 'decreasing' (never rises), 'neither' or 'unknown'.")
      .def("slice", &AffineMap::slice, "offsets"_a, "sizes"_a,
           "The box of the operand that holds every index that this tile touches.")
      .def("pieces", pieces, "offsets"_a, "sizes"_a, "limit"_a = 8,
           "The slices of at most `limit` parts of the tile, cut where the map wraps.")
      .def("__eq__",
           [](const AffineMap& map, nb::handle other) {
             return nb::isinstance<AffineMap>(other) && map == nb::cast<const AffineMap&>(other);
           })
      .def("__hash__", [](const AffineMap& map) { return nb::hash(nb::cast(to_string(map))); })
      .def("__str__", [](const AffineMap& map) { return to_string(map); })
      .def("__repr__",
           [](const AffineMap& map) { return "AffineMap.parse('" + to_string(map) + "')"; })
      .def("__getstate__", [](const AffineMap& map) { return to_string(map); })
      .def("__setstate__", [](AffineMap& map, std::string_view text) {
        new (&map) AffineMap(AffineMap::parse(text));
      });
}

void define_slice(nb::class_<TileSlice>& type) {
  type.def_ro("offsets", &TileSlice::offsets)
      .def_ro("sizes", &TileSlice::sizes)
      .def_ro("tight", &TileSlice::tight, "Whether it is known that no smaller box would do.")
      .def_ro("map", &TileSlice::map, "From positions in the tile to positions in the box.")
      .def_ro("tile_offsets", &TileSlice::tile_offsets)
      .def_ro("tile_sizes", &TileSlice::tile_sizes)
      .def("__repr__", [](const TileSlice& slice) {
        return "TileSlice(offsets=" + to_string(slice.offsets) +
               ", sizes=" + to_string(slice.sizes) +
               ", tight=" + (slice.tight ? "True)" : "False)");
      });
}

}  // namespace

void bind_affine_map(nb::module_& module) {
  nb::class_<AffineMap> map(module, "AffineMap",
                            "A function from the indices of a loop nest to those of an operand.");
  nb::class_<TileSlice> slice(module, "TileSlice", "The box of an operand that a tile touches.");
  define_map(map);
  define_slice(slice);
}

}  // namespace tilery::python
