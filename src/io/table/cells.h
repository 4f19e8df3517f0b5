#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "tilery/scalar.h"

namespace tilery::io {

/// The value of a cell with `decimal` as its mark. The other of '.' and ',' may group thousands,
/// and so may a space.
std::optional<double> read_number(std::string_view cell, char decimal);

/// Likewise, but exact, and only for a whole number that fits int64 or uint64.
std::optional<Scalar> read_integer(std::string_view cell, char decimal);

/// Whether `cell` is written as an integer, and `value`, which was read from it, is another.
bool is_rounded_integer(std::string_view cell, double value, char decimal);

/// With either mark. A plain space may as well be a delimiter.
inline bool is_number(std::string_view cell) {
  return cell.find(' ') == cell.npos && (read_number(cell, '.') || read_number(cell, ','));
}

/// Such as 1,5 or 1,000, which a comma-separated file must quote.
bool is_number_with_comma(std::string_view cell);

/// Empty, or such as "NA".
bool is_missing(std::string_view cell);

inline bool is_word(std::string_view cell) { return !is_number(cell) && !is_missing(cell); }

/// Such as "#N/A", which starts no comment.
bool starts_with_spreadsheet_error(std::string_view text);

/// Such as "NA", "<0.1" or "1.5x": no number, but no column's name either, as "400nm" may be.
bool stands_for_value(std::string_view cell);

/// Whether a row of these may name columns: as 0, 1, 2 do from pandas, or as years or wavelengths.
bool may_be_names(std::span<const double> row);

}  // namespace tilery::io
