#include "slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "tilery/error.h"
#include "tilery/kernel/partition.h"

namespace tilery::cli {
namespace {

/// The widest that `box_text` can be for a part of this box.
std::size_t text_width(const Point& offsets, const Shape& sizes) {
  std::size_t width = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto end = static_cast<__int128>(offsets[i]) + sizes[i];
    width +=
        2 * std::max(fmt::formatted_size("{}", offsets[i]), fmt::formatted_size("{}", end)) + 3;
  }
  return std::max<std::size_t>(width, std::strlen("slice"));
}

void print_table(const AffineMap& map, const SlicesCommand& command, const TileSlice& whole) {
  const auto tile_width = text_width(whole.tile_offsets, whole.tile_sizes);
  const auto slice_width = text_width(whole.offsets, whole.sizes);
  const auto row = [&](const std::string& tile, const std::string& slice, const std::string& rest) {
    fmt::print("{:{}}  {:{}}  {}\n", tile, tile_width, slice, slice_width, rest);
  };
  row("tile", "slice", "tight  pieces");
  for_each_tile(command.domain, command.tile, [&](const Point& offsets, const Shape& sizes) {
    const TileSlice slice = map.slice(offsets, sizes);
    std::string rest = slice.tight ? "yes" : "maybe";
    if (const auto pieces = map.pieces(offsets, sizes); pieces.size() > 1) {
      rest.resize(std::strlen("tight "), ' ');
      for (const TileSlice& piece : pieces) rest += " " + box_text(piece.offsets, piece.sizes);
    }
    row(box_text(offsets, sizes), box_text(slice.offsets, slice.sizes), rest);
  });
}

/// A printed map has no character that JSON must escape.
std::string json_members(const TileSlice& slice) {
  return fmt::format(R"("tile_offsets": [{}], "tile_sizes": [{}], "offsets": [{}], "sizes": [{}], )"
                     R"("tight": {}, "map": "{}")",
                     fmt::join(slice.tile_offsets, ", "), fmt::join(slice.tile_sizes, ", "),
                     fmt::join(slice.offsets, ", "), fmt::join(slice.sizes, ", "), slice.tight,
                     to_string(slice.map));
}

void print_json(const AffineMap& map, const SlicesCommand& command) {
  fmt::print("[");
  const char* separator = "";
  for_each_tile(command.domain, command.tile, [&](const Point& offsets, const Shape& sizes) {
    std::vector<std::string> pieces;
    for (const TileSlice& piece : map.pieces(offsets, sizes)) {
      pieces.push_back("{" + json_members(piece) + "}");
    }
    fmt::print("{}\n  {{{}, \"pieces\": [{}]}}", std::exchange(separator, ","),
               json_members(map.slice(offsets, sizes)), fmt::join(pieces, ", "));
  });
  fmt::print("\n]\n");
}

void save_text(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  if (file << text << std::flush) return;
  const int number = errno;
  throw FileError(fmt::format("slices: cannot write {}: {}", path, std::strerror(number)), number);
}

}  // namespace

void run_slices(const SlicesCommand& command) {
  const auto map = AffineMap::parse(command.map, command.symbols);
  if (std::ssize(command.domain) != map.dimension_count()) {
    throw ShapeError(fmt::format("slices: the domain {} needs one size for each dimension of {}",
                                 to_string(command.domain), to_string(map)));
  }
  // An overflow shows here, before anything is printed.
  const TileSlice whole = map.slice(Point(command.domain.size()), command.domain);
  if (command.svg) save_text(*command.svg, draw_slices(map, whole, command.tile));
  if (command.json) {
    print_json(map, command);
  } else {
    print_table(map, command, whole);
  }
}

void for_each_tile(const Shape& domain, const Shape& tile,
                   const std::function<void(const Point&, const Shape&)>& visit) {
  if (std::ranges::count(domain, 0) != 0) return;
  Point number(domain.size());
  Point offsets(domain.size());
  Shape sizes(domain.size());
  for (bool more = true; more;) {
    for (std::size_t i = 0; i < domain.size(); ++i) {
      const auto piece = kernel::tile_at(domain[i], tile[i], number[i]);
      offsets[i] = piece.offset;
      sizes[i] = piece.size;
    }
    visit(offsets, sizes);
    more = false;
    for (auto i = domain.size(); !more && i-- > 0;) {
      more = ++number[i] < kernel::tile_count(domain[i], tile[i]);
      if (!more) number[i] = 0;
    }
  }
}

std::string box_text(const Point& offsets, const Shape& sizes) {
  std::vector<std::string> ranges;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    ranges.push_back(
        fmt::format("{}:{}", offsets[i], static_cast<__int128>(offsets[i]) + sizes[i]));
  }
  return fmt::format("[{}]", fmt::join(ranges, ", "));
}

}  // namespace tilery::cli
