#include "io/contents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tilery::io {

std::string printable(std::string_view text) {
  constexpr std::size_t most = 40;
  // This escapes control characters and whatever is not UTF-8, between quotes.
  const auto escaped = fmt::format("{:?}", text.substr(0, most));
  return escaped.substr(1, escaped.size() - 2) + (text.size() > most ? "..." : "");
}

}  // namespace tilery::io
