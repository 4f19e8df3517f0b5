#include "io/table/rows.h"

#include <algorithm>

#include "core/fail.h"
#include "io/contents.h"
#include "io/table/cells.h"

namespace tilery::io {
namespace {

constexpr std::size_t max_cells = 1 << 24;

/// Where a remark starts in a cell such as "2.5 # checked". A word may hold a '#' of its own.
std::size_t comment_after_number(std::string_view cell) {
  const auto mark = cell.find('#');
  if (mark == std::string_view::npos || mark == 0) return std::string_view::npos;
  const auto end = cell.find_last_not_of(" \t", mark - 1) + 1;
  return end < mark && !is_word(cell.substr(0, end)) ? end : std::string_view::npos;
}

}  // namespace

void RowReader::skip_lines(std::int64_t count) {
  for (; count > 0 && !rest_.empty(); --count) {
    skip_rest_of_line();
    end_line();
  }
}

bool RowReader::next(Row& row) {
  while (next_even_if_empty(row)) {
    if (!row.is_empty) return true;
  }
  return false;
}

bool RowReader::next_uncommented(Row& row) {
  while (next(row)) {
    if (!row.is_comment) return true;
  }
  return false;
}

bool RowReader::next_even_if_empty(Row& row) {
  while (!rest_.empty()) {
    row.number = line_;
    row.cells.clear();
    row.quoted_cells = 0;
    row.has_open_quote = false;
    skip_blanks();
    row.is_comment =
        rest_.starts_with('%') || (rest_.starts_with('#') && !starts_with_spreadsheet_error(rest_));
    if (row.is_comment) rest_.remove_prefix(1);
    row.has_no_blank_after_mark = row.is_comment && !rest_.starts_with(' ');
    row.is_empty = !read_cells(row);
    end_line();
    if (!row.is_empty || (row.cells.size() > 1 && !row.is_comment)) return true;
  }
  return false;
}

void RowReader::skip_blanks() {
  while (!rest_.empty() && is_blank(rest_[0])) rest_.remove_prefix(1);
}

void RowReader::skip_rest_of_line() {
  rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
}

void RowReader::end_line() {
  if (rest_.starts_with('\r')) {
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  } else if (!rest_.empty()) {
    rest_.remove_prefix(1);
  }
  ++line_;
}

bool RowReader::read_cells(Row& row) {
  bool has_text = false;
  for (skip_blanks(); delimiter_ != blanks || !at_line_end(); skip_blanks()) {
    if (row.cells.size() == max_cells) {
      fail<BadContents>("row {}: it has more than {} columns", row.number, max_cells);
    }
    if (delimiter_ == blanks && rest_.starts_with('#') && !row.cells.empty() &&
        !is_word(row.cells.back()) && !starts_with_spreadsheet_error(rest_)) {
      skip_rest_of_line();
      break;
    }
    const bool is_quoted = rest_.starts_with('"') && !row.is_comment;
    row.cells.push_back(is_quoted ? read_quoted(row) : read_plain());
    row.quoted_cells += is_quoted ? 1 : 0;
    has_text |= is_quoted || !row.cells.back().empty();
    if (at_line_end()) break;
    rest_.remove_prefix(1);
  }
  return has_text;
}

std::string_view RowReader::read_plain() {
  const auto ends = [&](char c) {
    return c == delimiter_ || c == '\n' || c == '\r' || (delimiter_ == blanks && c == '\t');
  };
  std::string_view cell(rest_.begin(), std::ranges::find_if(rest_, ends));
  rest_.remove_prefix(cell.size());
  if (const auto comment = comment_after_number(cell); comment != std::string_view::npos) {
    cell = cell.substr(0, comment);
    skip_rest_of_line();
  }
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  return cell;
}

std::string_view RowReader::read_quoted(Row& row) {
  const std::string_view start = rest_;
  auto close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\"")) {
    close = rest_.find('"', close + 2);
  }
  row.has_open_quote = close == std::string_view::npos;
  if (row.has_open_quote) return std::exchange(rest_, {});
  std::string_view cell = rest_.substr(1, close - 1);
  line_ += std::ranges::count(cell, '\n');
  rest_.remove_prefix(close + 1);
  // With text after them, the quotes are part of the cell.
  if (const auto after = read_plain(); !after.empty()) return {start.begin(), after.end()};
  while (cell.starts_with(' ')) cell.remove_prefix(1);
  while (cell.ends_with(' ')) cell.remove_suffix(1);
  return cell;
}

void check_delimiter(std::string_view operation, char delimiter) {
  if (std::string_view(",;:| \t").find(delimiter) != std::string_view::npos) return;
  fail<ValueError>("{}: the delimiter must be a space, a tab or one of , ; : |, not '{}'",
                   operation, printable({&delimiter, 1}));
}

}  // namespace tilery::io
