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

/// Such as "1.5x" or "-3 V", but not "2nd" or "400nm", which may well name columns.
bool starts_as_number(std::string_view cell);

/// Such as "#N/A", which starts no comment.
bool starts_with_spreadsheet_error(std::string_view text);

/// Such as "NA": a word, but one that stands in for a number and is no column's name.
bool is_placeholder(std::string_view cell);

}  // namespace tilery::io
