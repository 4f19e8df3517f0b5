#include "io/table/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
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

}  // namespace

std::optional<double> read_number(std::string_view cell, char decimal) {
  // The typographic minus, which some locales write.
  if (constexpr std::string_view minus = "\u2212"; cell.starts_with(minus)) {
    return read_number('-' + std::string(cell.substr(minus.size())), decimal);
  }
  const char grouping = decimal == '.' ? ',' : '.';
  if (decimal == '.') {
    if (const auto value = read_plain_number(cell)) return value;
  }
  if (cell.empty() || !is_digit(cell.back())) {
    return cell.find(grouping) == std::string_view::npos ? read_plain_number(cell) : std::nullopt;
  }
  const auto whole = cell.substr(0, cell.find(decimal));
  if (cell.find(grouping, whole.size()) != std::string_view::npos) return std::nullopt;
  if (whole.find(grouping) != std::string_view::npos && !is_grouped(whole, grouping)) {
    return std::nullopt;
  }
  std::string plain(cell);
  std::erase(plain, grouping);
  std::ranges::replace(plain, decimal, '.');
  // Fortran's exponent, which always has a sign.
  const auto letter = std::min(plain.find("D+"), plain.find("D-"));
  if (letter != std::string::npos) plain[letter] = 'e';
  return read_plain_number(plain);
}

bool starts_with_spreadsheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const auto word = text.substr(0, text.find_first_of(" \t,;:|\r\n"));
  // In every language the others are capitals with a mark at the end, as in #REF! and #NAME?.
  constexpr std::array missing{"#N/A", "#NV", "#N/D", "#N/B", "#I/T", "#Н/Д"};
  return std::ranges::count(missing, word) > 0 ||
         (word.size() > 2 && (word.ends_with('!') || word.ends_with('?')) &&
          std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; }));
}

bool stands_for_value(std::string_view cell) {
  constexpr std::array words{"NA", "N/A", "n/a",  "<NA>",  "null", "NULL",  "None", "?",    "-",
                             "--", ".",   "True", "False", "TRUE", "FALSE", "true", "false"};
  if (starts_with_spreadsheet_error(cell) || std::ranges::count(words, cell) > 0) return true;
  // Bounds, amounts and groups of digits. The last two marks are no-break spaces.
  constexpr std::string_view marks = "<>=~()%$€£¥' \u00a0\u202f";
  std::string bare(cell);
  std::erase_if(bare, [&](char c) { return marks.find(c) != marks.npos; });
  if (is_number(bare) || cell.starts_with("1.#") || cell.starts_with("-1.#")) return true;
  const auto start = cell.substr(0, cell.find_first_not_of("+-0123456789.,"));
  return is_number(start) && (!is_digit(start[0]) || start.find_first_of(".,") < start.size() - 1);
}

}  // namespace tilery::io
