#include "io/table/layout.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "core/fail.h"
#include "io/contents.h"
#include "io/table/cells.h"
#include "io/table/survey.h"

namespace tilery::io {
namespace {

constexpr std::size_t max_headers = 8;

bool next_uncommented(RowReader& reader, Row& row) {
  while (reader.next(row)) {
    if (!row.is_comment) return true;
  }
  return false;
}

bool is_name(std::string_view cell) { return is_word(cell) && !stands_for_value(cell); }
bool is_led_by_digit(std::string_view cell) { return cell.find_first_of("0123456789") == 0; }

/// Such as "ERROR" or "about 1.5": a column may be named so, but has no such unit.
bool is_failed_reading(std::string_view cell) {
  const auto is_start = [&](std::string_view word) {
    return cell.size() >= word.size() && strncasecmp(cell.data(), word.data(), word.size()) == 0;
  };
  return is_number(cell.substr(cell.rfind(' ') + 1)) ||
         std::ranges::any_of(std::array{"err", "fail", "inval", "miss", "over", "under"}, is_start);
}

/// The line of a row of names that stands right above plain numbers, with only rows that start with
/// words above it. Those are titles, such as "Run,7", whatever numbers they hold. 0 if there is
/// none.
std::int64_t line_of_plain_header(RowReader reader, std::size_t width) {
  Row above;
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && next_uncommented(reader, row); ++i, above = row) {
    if (Census(row).words > 0 && !is_number(row.cells[0])) continue;
    const auto fits = [](std::string_view name, std::string_view cell) {
      return cell.empty() ? name.empty() : !is_word(cell) && is_name(name);
    };
    const bool is_header =
        row.cells.size() == width && std::ranges::equal(above.cells, row.cells, fits);
    return is_header ? above.number : 0;
  }
  return 0;
}

bool has_comma(std::string_view cell) { return cell.find(',') != cell.npos; }
bool is_all_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("-0123456789") == cell.npos;
}

/// Whether `holds` for each of the first rows that are no comments.
template <class Predicate>
bool holds_for_rows(RowReader reader, const Predicate& holds) {
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && next_uncommented(reader, row); ++i) {
    if (!holds(row)) return false;
  }
  return true;
}

/// Names that are numbers give themselves away by their quotes.
bool is_quoted_alone(const Row& row, const Row& below) {
  const std::size_t empty_below = std::ranges::count_if(below.cells, &std::string_view::empty);
  return row.quoted_cells == row.cells.size() &&
         below.quoted_cells + empty_below < below.cells.size() &&
         std::ranges::none_of(row.cells, has_comma) &&
         !std::ranges::all_of(row.cells, &std::string_view::empty);
}

/// Whether `row` is pandas' 0,1,2 over fractions or an index. Other rows that count up are refused
/// where they may be names, and so is this one if a comment may be the header instead.
bool counts_columns(const Row& row, const Row& below, RowReader rest, bool has_rival) {
  // The first column may be one of labels, such as the index that pandas leaves unnamed.
  const std::size_t first = is_number(row.cells[0]) ? 0 : 1;
  std::vector<double> names;
  for (const std::string_view cell : std::span(row.cells).subspan(first)) {
    names.push_back(is_all_digits(cell) ? read_number(cell, '.').value_or(NAN) : NAN);
  }
  if (!may_be_names(names)) return false;
  const bool is_over_fractions = holds_for_rows(rest, [&](const Row& data) {
    return std::ranges::none_of(std::span(data.cells).subspan(first), is_all_digits);
  });
  const bool is_like_pandas =
      names[0] == 0 && (first == 0 ? names.size() > 1 : row.cells[0].empty());
  const bool is_over_index = first == 1 && below.cells[0] == "0";
  if (is_like_pandas && (is_over_index || (is_over_fractions && !has_rival))) return true;
  if (!is_like_pandas && (!is_over_fractions || (first == 1 && names.size() == 1))) return false;
  fail<BadContents>(
      "row {}, column {}: its numbers may name the columns or be data; say which with header=True "
      "or False (--header, --no-header)",
      row.number, first + 1);
}

/// Whether all rows read as one number too, with the comma between their cells as its mark.
bool may_be_one_column(RowReader data) {
  return holds_for_rows(data, [](const Row& row) {
    const auto& cells = row.cells;
    return cells.size() == 1 || (cells[0].end() + 1 == cells[1].begin() &&
                                 read_number({cells[0].begin(), cells[1].end()}, ','));
  });
}

/// Tells the titles, names and units at the top from the first rows of data.
class Headings {
 public:
  Headings(const Grid& grid, const TableOptions& options)
      : layout_{grid.delimiter, grid.width, {}, grid.top},
        options_(options),
        plain_header_(line_of_plain_header(grid.top, grid.width)) {
    RowReader reader = grid.top;
    for (Row row; model_.cells.empty() && next_uncommented(reader, row);) {
      if (row.number > plain_header_ && is_whole(row) && Census(row).numbers > 0) model_ = row;
    }
    model_.cells.resize(grid.width);
    full_header_ = line_of_full_header(grid.top);
  }

  TableLayout find() && {
    skip_to_chosen_name();
    RowReader reader = layout_.data;
    for (Row row; reader.next(row) && !row.has_open_quote;) {
      if (!row.is_comment) {
        const bool is_header = is_known_header(row, reader);
        if (!is_header && (options_.header == false || is_data(row))) break;
        // A spreadsheet pads a title to the width of the table.
        const Census census(row);
        has_header_ |= is_header || (is_whole(row) && census.words > 1 && census.numbers == 0);
        last_ = row;
      }
      // Below the names, a line that starts with '#' may be data.
      if (!row.is_comment || !has_header_) layout_.data = reader;
      keep_if_it_may_name(row);
    }
    refuse_doubtful_comma();
    return std::move(layout_);
  }

 private:
  bool is_whole(const Row& row) const { return row.cells.size() == layout_.width; }

  /// Of the first row that names every column. 0 if a number stands above it.
  std::int64_t line_of_full_header(RowReader reader) const {
    for (Row row; next_uncommented(reader, row) && Census(row).numbers == 0;) {
      if (is_whole(row) && std::ranges::all_of(row.cells, is_name) && !is_data(row)) {
        return row.number;
      }
    }
    return 0;
  }

  bool has_a_chosen_name(const Row& row) const {
    const auto name = std::ranges::find_if(options_.columns, [](const Column& column) {
      return std::holds_alternative<std::string>(column);
    });
    return name != options_.columns.end() &&
           std::ranges::count(row.cells, std::get<std::string>(*name)) > 0;
  }

  /// All above the header are titles, even pairs such as "Model,TDS" and "Rate,10".
  void skip_to_chosen_name() {
    if (options_.header.has_value()) return;
    RowReader reader = layout_.data;
    Row row;
    for (std::int64_t i = 0; i < sampled_rows; ++i) {
      const RowReader before = reader;
      if (!reader.next(row)) return;
      if (has_a_chosen_name(row)) {
        if (!row.is_comment && is_whole(row)) layout_.data = before;
        return;
      }
      if (!row.is_comment && is_number(row.cells[0])) return;
    }
  }

  bool is_known_header(const Row& row, RowReader rest) const {
    if (options_.header == false) return false;
    const bool has_names = std::ranges::any_of(
        layout_.headers, [&](const Row& header) { return has_a_chosen_name(header); });
    if (has_names) return false;
    if (has_a_chosen_name(row)) return true;
    if (options_.header && !last_) {
      if (layout_.headers.empty() || Census(row).words > 0) return true;
      fail<BadContents>("row {}, column 1: it or the comment in row {} may be the header; {}",
                        row.number, layout_.headers[0].number,
                        "skip the comment, or do not say that there is a header");
    }
    Row below;
    RowReader further = rest;
    if (has_header_ || !is_whole(row) || !next_uncommented(further, below)) return false;
    return is_quoted_alone(row, below) ||
           (layout_.delimiter != blanks && !(last_ && is_whole(*last_)) &&
            counts_columns(row, below, rest, !layout_.headers.empty()));
  }

  /// In doubt it is data: a word there is an error, but a row that is passed over goes unnoticed.
  bool is_data(const Row& row) const {
    const Census census(row);
    const bool is_below_names = has_header_ || (last_ && layout_.width == 1);
    if (census.numbers > 0) {
      const bool is_title = !is_whole(row) && census.words > 0 && !is_below_names;
      return has_header_ || (row.number > plain_header_ && !is_title);
    }
    if (!is_whole(row) || row.number < full_header_) {
      return std::ranges::none_of(row.cells, is_name);
    }
    // pandas leaves the name of its index empty.
    if (!has_header_ && row.cells[0].empty() && model_.cells[0] == "0") return false;
    if (is_below_names && std::ranges::all_of(row.cells, is_failed_reading)) return true;
    bool names_numbers = false;
    for (std::size_t i = 0; i < layout_.width; ++i) {
      const std::string_view cell = row.cells[i];
      if (!is_name(cell)) continue;
      if (!is_word(model_.cells[i])) {
        const bool is_repeated = last_ && is_whole(*last_) && last_->cells[i] == cell;
        names_numbers |= !is_below_names || !(is_led_by_digit(cell) || is_repeated);
      } else if (has_header_ && !is_led_by_digit(model_.cells[i])) {
        return true;  // A column of labels has no unit, unlike one of dates.
      }
    }
    return !names_numbers;
  }

  void keep_if_it_may_name(const Row& row) {
    // A header may lack the delimiter that ends each row of data.
    const bool fits = is_whole(row) || (row.cells.size() + 1 == layout_.width && layout_.width > 2);
    if (!fits && (row.is_comment || !(options_.header || has_a_chosen_name(row)))) return;
    if (row.is_comment && has_header_) return;
    auto& headers = layout_.headers;
    if (headers.size() == max_headers) headers.pop_back();
    headers.insert(headers.begin(), row);
  }

  /// Rows such as 1,5 are two columns, unless the header may be one name, such as "Voltage, V".
  void refuse_doubtful_comma() const {
    if (options_.delimiter || options_.decimal || layout_.delimiter != ',' || layout_.width != 2 ||
        !last_ || Census(model_).numbers == 0) {
      return;
    }
    const auto& names = last_->cells;
    const auto has_no_blank_before = [](std::string_view name) {
      return name.empty() || *std::prev(name.data()) != ' ';
    };
    if (std::any_of(names.begin() + 1, names.end(), has_no_blank_before)) return;
    if (!may_be_one_column(layout_.data)) return;
    fail<BadContents>(
        "row {}, column 1: under '{}' a comma may part two columns or mark decimals; say which "
        "with delimiter=',' or decimal=',' (--delimiter, --decimal)",
        last_->number, printable({names.front().begin(), names.back().end()}));
  }

  TableLayout layout_;
  const TableOptions& options_;
  std::int64_t plain_header_;
  std::int64_t full_header_ = 0;
  /// The first row with numbers, which shows what each column holds.
  Row model_;
  /// The last heading that is no comment.
  std::optional<Row> last_;
  bool has_header_ = false;
};

}  // namespace

TableLayout find_layout(std::string_view text, const TableOptions& options) {
  return Headings(find_grid(text, options), options).find();
}

}  // namespace tilery::io
