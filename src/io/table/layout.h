#pragma once

#include <string_view>
#include <vector>

#include "io/table/rows.h"
#include "tilery/io.h"

namespace tilery::io {

/// What the top of a table says about the rest.
struct TableLayout {
  char delimiter;
  /// The cells of a row.
  std::size_t width;
  /// The rows above the data that may name its columns, the nearest first.
  std::vector<Row> headers;
  /// Its next row is the first of the data.
  RowReader data;
};

/// Works out what `options` leave open, or throws BadContents.
TableLayout find_layout(std::string_view text, const TableOptions& options);

}  // namespace tilery::io
