#include "slices.h"

#include <algorithm>
#include <charconv>

namespace tilery::cli {
namespace {

std::optional<std::int64_t> read_integer(std::string_view text) {
  const char* last = text.data() + text.size();
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<Shape> read_sizes(std::string_view text) {
  Shape sizes;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const auto end = std::min(text.find('x', start), text.size());
    const auto size = read_integer(text.substr(start, end - start));
    if (!size || *size < 0) return std::nullopt;
    sizes.push_back(*size);
    start = end + 1;
  }
  return sizes;
}

std::optional<std::pair<std::string, std::int64_t>> read_symbol(std::string_view text) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const auto value = read_integer(text.substr(equals + 1));
  if (!value) return std::nullopt;
  return std::pair(std::string(text.substr(0, equals)), *value);
}

}  // namespace tilery::cli
