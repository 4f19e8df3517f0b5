#include <algorithm>
#include <ostream>

#include "core/dtype.h"
#include "ops/printing/number_text.h"
#include "tilery/tensor.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery {
namespace {

// NumPy's defaults.
constexpr std::int64_t summary_threshold = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;
/// Edges alone do not bound a tensor of high rank; past this, outer axes show only their start.
constexpr std::int64_t most_shown = 10'000;

/// What is shown of one axis: its first and its last elements.
struct Excerpt {
  std::int64_t head = 0;
  std::int64_t tail = 0;
  bool has_gap = false;

  std::int64_t count() const { return head + tail; }
};

std::vector<Excerpt> choose_excerpts(const Tensor& x) {
  std::vector<Excerpt> excerpts(x.shape().size());
  std::int64_t shown = 1;
  for (auto axis = excerpts.size(); axis-- > 0;) {
    const auto extent = x.shape()[axis];
    Excerpt excerpt{.head = extent};
    if (x.size() > summary_threshold && extent > 2 * edge_items) {
      excerpt = {edge_items, edge_items, true};
    }
    if (shown * excerpt.count() > most_shown) excerpt = {1, 0, true};
    shown *= excerpt.count();
    excerpts[axis] = excerpt;
  }
  return excerpts;
}

/// A view of only what is shown, so that nothing else is computed. Along each axis the tail comes
/// before the head: that takes one index map, where joining slices would take one for each corner.
Tensor select(Tensor x, const std::vector<Excerpt>& excerpts) {
  std::vector<Index> slices;
  for (const auto& excerpt : excerpts) {
    if (excerpt.tail > 0) x = roll(x, excerpt.tail, static_cast<int>(slices.size()));
    slices.emplace_back(Slice{.stop = excerpt.count()});
  }
  return std::as_const(x)[slices];
}

template <class T>
std::vector<std::string> format_integers(const Tensor& x) {
  std::vector<std::string> texts;
  std::size_t width = 0;
  for (const T value : x.to_vector<T>()) {
    width = std::max(width, texts.emplace_back(std::to_string(value)).size());
  }
  for (auto& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

template <class T>
std::vector<std::string> format_floats(const Tensor& x) {
  if (x.ndim() == 0) return {ops::format_number(x.item<T>(), x.dtype())};
  return ops::format_aligned(x.to_vector<T>(), x.dtype());
}

std::vector<std::string> format_elements(const Tensor& x) {
  switch (kind_of(x.dtype())) {
    case Kind::unsigned_integer: return format_integers<std::uint64_t>(x);
    case Kind::signed_integer: return format_integers<std::int64_t>(x);
    case Kind::real: return format_floats<double>(x);
    case Kind::complex: return format_floats<std::complex<double>>(x);
    case Kind::boolean: break;
  }
  std::vector<std::string> texts;
  const char* yes = x.ndim() == 0 ? "True" : " True";
  for (const bool value : x.to_vector<bool>()) texts.emplace_back(value ? yes : "False");
  return texts;
}

/// Puts the brackets, gaps and line breaks around formatted elements.
struct Layout {
  std::vector<Excerpt> excerpts;
  std::vector<std::string> elements;
  std::string text{};

  /// `outer` is the row-major position among the shown elements of the axes before `axis`.
  void write(std::size_t axis, std::int64_t outer) {
    const auto& excerpt = excerpts[axis];
    text += '[';
    for (std::int64_t i = 0; i < excerpt.count(); ++i) {
      const auto position = outer * excerpt.count() + (i + excerpt.tail) % excerpt.count();
      if (axis + 1 == excerpts.size()) {
        if (i > 0) separate(axis, elements[position].size());
        text += elements[position];
      } else {
        if (i > 0) separate(axis, 0);
        write(axis + 1, position);
      }
      if (excerpt.has_gap && i + 1 == excerpt.head) {
        separate(axis, 3);
        text += "...";
      }
    }
    text += ']';
  }

  void separate(std::size_t axis, std::size_t next_width) {
    auto breaks = excerpts.size() - 1 - axis;
    if (breaks == 0) {
      const auto column = text.size() - (text.rfind('\n') + 1);
      if (column + 1 + next_width + excerpts.size() <= line_width) {
        text += ' ';
        return;
      }
      text.erase(text.find_last_not_of(' ') + 1);
      breaks = 1;
    }
    text.append(breaks, '\n').append(axis + 1, ' ');
  }
};

}  // namespace

std::string to_string(const Tensor& given) {
  const Tensor x = stop_gradient(given);
  if (x.size() == 0) return "[]";
  if (x.ndim() == 0) return format_elements(x).front();
  const auto excerpts = choose_excerpts(x);
  Layout layout{excerpts, format_elements(select(x, excerpts))};
  layout.write(0, 0);
  return layout.text;
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace tilery
