#include "io/table/cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>

namespace tilery::io {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<double> read_plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc{}) return value;
  // Out of range, where only this says whether it is zero or infinite.
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return strtod_l(std::string(text).c_str(), nullptr, plain);
}

/// Whether `mark` stands between all groups of three digits, as in 12,345,678.
bool is_grouped(std::string_view whole, char mark) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  if (whole.size() % 4 == 0 || whole.starts_with('0')) return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if ((whole.size() - i) % 4 == 0 ? whole[i] != mark : !is_digit(whole[i])) return false;
  }
  return true;
}

/// `cell` as C spells numbers. Empty if its marks are out of place.
std::string spelled_plainly(std::string_view cell, char decimal) {
  const char other = decimal == '.' ? ',' : '.';
  std::string text(cell);
  const auto replace = [&](std::string_view old, char mark) {
    for (auto at = text.find(old); at != text.npos; at = text.find(old, at + 1)) {
      text.replace(at, old.size(), 1, mark);
    }
  };
  replace("\u2212", '-');
  for (const char* space : {"\u00a0", "\u202f", "\u2009"}) replace(space, ' ');
  const char grouping = text.find(other) == text.npos ? ' ' : other;
  const auto whole = std::string_view(text).substr(0, text.find(decimal));
  if (text.find(grouping, whole.size()) != text.npos) return {};
  if (whole.find(grouping) != whole.npos && !is_grouped(whole, grouping)) return {};
  std::erase(text, grouping);
  std::ranges::replace(text, decimal, '.');
  // Fortran's exponent, which always has a sign.
  const auto letter = std::min(text.find("D+"), text.find("D-"));
  if (letter != text.npos) text[letter] = 'e';
  return text;
}

template <class Integer>
std::optional<Integer> read_plain_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() && error == std::errc{} ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<double> read_number(std::string_view cell, char decimal) {
  if (decimal == '.' || cell.find_first_of(".,") == cell.npos) {
    if (const auto value = read_plain_number(cell)) return value;
  }
  // A word is the usual case here, and needs no copy.
  if (cell.empty() || (!is_digit(cell.back()) && !cell.starts_with("\u2212"))) return std::nullopt;
  return read_plain_number(spelled_plainly(cell, decimal));
}

std::optional<Scalar> read_integer(std::string_view cell, char decimal) {
  if (const auto value = read_plain_integer<std::int64_t>(cell)) return *value;
  if (!read_number(cell, decimal)) return std::nullopt;
  // The point is moved through the digits, since a float would lose some.
  std::string digits = spelled_plainly(cell, decimal);
  const auto letter = std::min(digits.find_first_of("eE"), digits.size());
  const auto exponent =
      letter < digits.size() ? read_plain_integer<std::int16_t>(&digits[letter + 1]) : 0;
  if (!exponent) return std::nullopt;
  digits.resize(letter);
  const auto point = std::ranges::find(digits, '.') - digits.begin();
  std::erase(digits, '.');
  const auto length = static_cast<std::size_t>(std::max<std::ptrdiff_t>(point + *exponent, 0));
  if (digits.find_first_not_of("+-0") == digits.npos) return 0;
  if (digits.find_first_not_of('0', length) != digits.npos) return std::nullopt;
  digits.resize(length, '0');
  if (const auto value = read_plain_integer<std::int64_t>(digits)) return *value;
  return read_plain_integer<std::uint64_t>(digits);
}

bool is_rounded_integer(std::string_view cell, double value, char decimal) {
  if (std::isnan(value) || std::abs(value) < 0x1p53) return false;
  const std::string digits = spelled_plainly(cell, decimal);
  return digits.find_first_not_of("+-0123456789") == digits.npos &&
         !digits.ends_with(fmt::format("{:.0f}", std::abs(value)));
}

bool is_number_with_comma(std::string_view cell) {
  return cell.find(',') != cell.npos && is_number(cell);
}

bool is_missing(std::string_view cell) {
  // Of R, pandas, databases, Weka, Stata, Microsoft's C, and spreadsheets in several languages.
  constexpr auto markers = std::to_array<std::string_view>(
      {"",     "NA",   "na",       "N/A", "n/a",  "N.A.",   "n.a.",    "<NA>",    "None",
       "null", "NULL", "\\N",      "?",   ".",    "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN",
       "#NA",  "#N/A", "#N/A N/A", "#NV", "#N/D", "#N/B",   "#I/T",    "#Н/Д"});
  return std::ranges::count(markers, cell) > 0;
}

bool starts_with_spreadsheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const auto word = text.substr(0, text.find_first_of(" \t,;:|\r\n"));
  // In every language the others are capitals with a mark at the end, as in #REF! and #NAME?.
  return is_missing(word) ||
         (word.size() > 2 && (word.ends_with('!') || word.ends_with('?')) &&
          std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; }));
}

bool stands_for_value(std::string_view cell) {
  constexpr std::array words{"-", "--", "True", "False", "TRUE", "FALSE", "true", "false"};
  if (starts_with_spreadsheet_error(cell) || std::ranges::count(words, cell) > 0) return true;
  if (!cell.empty() && is_missing(cell)) return true;
  if (cell >= "\uff10" && cell < "\uff1a") return true;  // Full-width digits
  // Bounds, amounts and groups of digits. The last two marks are no-break spaces.
  constexpr std::string_view marks = "<>=~()%$€£¥' \u00a0\u202f";
  std::string bare(cell);
  std::erase_if(bare, [&](char c) { return marks.find(c) != marks.npos; });
  if (is_number(bare) || cell.starts_with("1.#") || cell.starts_with("-1.#")) return true;
  const auto start = cell.substr(0, cell.find_first_not_of("+-0123456789.,"));
  return is_number(start) && (!is_digit(start[0]) || start.find_first_of(".,") < start.size() - 1);
}

bool may_be_names(std::span<const double> row) {
  if (row.empty()) return false;
  if (row[0] != 0 && (row[0] < 100 || row[0] > 10'000 || row.size() == 1)) return false;
  const double step = row[0] == 0 ? 1 : row[1] - row[0];
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (row[i] != std::trunc(row[0] + step * static_cast<double>(i))) return false;
  }
  return step > 0;
}

}  // namespace tilery::io
