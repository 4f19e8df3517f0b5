#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "slices.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

constexpr int max_tiles = 1024;
constexpr int columns = 4;
constexpr int margin = 16;
constexpr int heading = 64;
constexpr int frame_width = 112;
constexpr int arrow_width = 24;
constexpr int panel_width = 2 * frame_width + arrow_width + 2 * margin;
constexpr int caption_height = 36;
/// One for each piece.
constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                             "#56b4e9", "#d55e00", "#f0e442", "#666666"};

/// A box of indices, stretched over a rectangle of the picture. The last axis runs across.
struct Frame {
  int x;
  int y;
  int height;
  const Point& offsets;
  const Shape& sizes;

  std::string rectangle(const Point& starts, const Shape& lengths, const std::string& style) const {
    const auto span = [&](std::size_t axis, int pixels) {
      const double scale = pixels / static_cast<double>(sizes[axis]);
      return std::pair(static_cast<double>(starts[axis] - offsets[axis]) * scale,
                       std::max(static_cast<double>(lengths[axis]) * scale, 1.0));
    };
    const auto [left, across] = span(sizes.size() - 1, frame_width);
    const auto [top, down] = sizes.size() == 2 ? span(0, height) : std::pair(0.0, 1.0 * height);
    return fmt::format("<rect x='{:.2f}' y='{:.2f}' width='{:.2f}' height='{:.2f}' {}/>\n",
                       x + left, y + top, across, down, style);
  }
};

/// A text that is too long for `room` is set smaller. No text here holds '<' or '&'.
std::string label(int x, int y, double size, int room, const std::string& text) {
  constexpr double glyph_width = 0.61;
  return fmt::format("<text x='{}' y='{}' font-size='{:.1f}'>{}</text>\n", x, y,
                     std::min(size, room / (glyph_width * static_cast<double>(text.size()))), text);
}

std::string panel(const AffineMap& map, const TileSlice& slice, const Frame& domain,
                  const Frame& operand) {
  std::string svg;
  for (const Frame* frame : {&domain, &operand}) {
    svg += frame->rectangle(frame->offsets, frame->sizes, "fill='#e8e8e8'");
  }
  auto colour = colours.begin();
  for (const TileSlice& piece : map.pieces(slice.tile_offsets, slice.tile_sizes, colours.size())) {
    const auto fill = fmt::format("fill='{}'", *colour++);
    svg += domain.rectangle(piece.tile_offsets, piece.tile_sizes, fill);
    svg += operand.rectangle(piece.offsets, piece.sizes, fill);
  }
  svg += operand.rectangle(slice.offsets, slice.sizes,
                           fmt::format("fill='none' stroke='black' stroke-dasharray='{}'",
                                       slice.tight ? "none" : "3 2"));
  const int below = domain.y + domain.height + 14;
  return svg +
         label(domain.x + frame_width + 7, domain.y + domain.height / 2 + 5, 16, arrow_width, "→") +
         label(domain.x, below, 11, frame_width, box_text(slice.tile_offsets, slice.tile_sizes)) +
         label(operand.x, below, 11, frame_width, box_text(slice.offsets, slice.sizes));
}

}  // namespace

std::string draw_slices(const AffineMap& map, const TileSlice& whole, const Shape& tile) {
  const auto [fewest, most] = std::minmax({map.dimension_count(), map.result_count()});
  if (fewest < 1 || most > 2) {
    throw ValueError(fmt::format("slices: --svg needs 1 or 2 dimensions and results, not {} and {}",
                                 map.dimension_count(), map.result_count()));
  }
  const int frame_height = most == 2 ? 80 : 20;
  const int panel_height = frame_height + caption_height;
  std::string panels;
  int count = 0;
  for_each_tile(whole.tile_sizes, tile, [&](const Point& offsets, const Shape& sizes) {
    if (count == max_tiles) {
      throw ValueError(
          fmt::format("slices: --svg draws at most {} tiles, and {} has more of size {}", max_tiles,
                      to_string(whole.tile_sizes), to_string(tile)));
    }
    const int x = margin + count % columns * panel_width;
    const int y = heading + count / columns * panel_height;
    panels += panel(map, map.slice(offsets, sizes),
                    {x, y, frame_height, whole.tile_offsets, whole.tile_sizes},
                    {x + frame_width + arrow_width, y, frame_height, whole.offsets, whole.sizes});
    ++count;
  });
  constexpr int width = columns * panel_width;
  const auto legend = fmt::format(
      "Left: a tile in the domain {}. Right: its slice (outlined) and pieces (coloured) in {}.",
      box_text(whole.tile_offsets, whole.tile_sizes), box_text(whole.offsets, whole.sizes));
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='monospace'>\n<rect width='100%' height='100%' "
      "fill='white'/>\n{2}{3}{4}</svg>\n",
      width, heading + (count + columns - 1) / columns * panel_height,
      label(margin, 26, 15, width - 2 * margin, to_string(map)),
      label(margin, 46, 11, width - 2 * margin, legend), panels);
}

}  // namespace tilery::cli
