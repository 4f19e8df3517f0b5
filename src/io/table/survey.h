#pragma once

#include <cstdint>
#include <string_view>

#include "io/table/rows.h"
#include "tilery/io.h"

namespace tilery::io {

/// A table is judged by so many rows with numbers.
inline constexpr std::int64_t sampled_rows = 1000;

/// What the cells of a row hold, apart from the empty ones. Such as "NA" count as numbers, unless
/// there are words beside them: it may be a name too.
struct Census {
  explicit Census(const Row& row);

  std::int64_t numbers = 0;
  std::int64_t words = 0;
  std::int64_t words_with_digits = 0;
};

struct Grid {
  char delimiter;
  /// The cells of a row.
  std::size_t width;
  /// At the first line that is not skipped.
  RowReader top;
};

/// How the text is best cut into cells. Throws BadContents if no way gives numbers or a lone
/// header.
Grid find_grid(std::string_view text, const TableOptions& options);

}  // namespace tilery::io
