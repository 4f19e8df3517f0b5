#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "value.h"

namespace tilery::cli {

struct Token {
  enum class Kind : std::uint8_t { literal, name, symbol, end };

  Kind kind = Kind::end;
  std::string_view text{};
  /// In bytes from the start of the source.
  std::size_t offset = 0;
  Value literal{};
};

/// Python's tokens, closed by one of kind `end`. A line break outside brackets becomes ";".
std::vector<Token> tokenize(std::string_view source);

/// Whether `text` can name a variable.
bool is_name(std::string_view text);

/// "column 7", or "line 2, column 7" past the first line.
std::string locate(std::string_view source, std::size_t offset);

[[noreturn]] void syntax_error(std::string_view source, std::size_t offset,
                               std::string_view problem);

}  // namespace tilery::cli
