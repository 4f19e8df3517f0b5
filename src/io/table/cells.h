#pragma once

#include <optional>
#include <string_view>

namespace tilery::io {

/// The value of a cell with `decimal` as its mark. The other of '.' and ',' may group thousands.
std::optional<double> read_number(std::string_view cell, char decimal);

/// With either mark.
inline bool is_number(std::string_view cell) {
  return read_number(cell, '.') || read_number(cell, ',');
}

/// Such as "#N/A", which starts no comment.
bool starts_with_spreadsheet_error(std::string_view text);

/// Such as "NA", "<0.1" or "1.5x": no number, but no column's name either, as "400nm" may be.
bool stands_for_value(std::string_view cell);

}  // namespace tilery::io
