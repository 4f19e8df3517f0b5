#include "tilery/streaming.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "core/fail.h"
#include "exec/streaming/scope.h"

namespace tilery {

Streaming::Streaming(StreamingOptions options) : scope_(exec::Scope::open(std::move(options))) {}
Streaming::~Streaming() = default;

std::int64_t parse_byte_size(std::string_view text) {
  const char* const last = text.data() + text.size();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), last, number);
  std::string unit;
  for (const char letter : std::string_view(end, last)) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  const auto prefix = unit.empty() ? std::string::npos : std::string_view("KMGT").find(unit[0]);
  if (prefix != std::string::npos) {
    number = std::ldexp(number, 10 * (static_cast<int>(prefix) + 1));
    unit.erase(0, unit.ends_with("IB") ? 2 : 1);
  }
  if (error != std::errc{} || (!unit.empty() && unit != "B") || !(number >= 1 && number < 0x1p63)) {
    fail<ValueError>("'{}' is not a size such as 512M or 1.5G, from 1 byte to below 2^63", text);
  }
  return static_cast<std::int64_t>(number);
}

}  // namespace tilery
