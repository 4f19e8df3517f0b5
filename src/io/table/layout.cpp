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

bool is_name_over(std::string_view name, std::string_view cell) {
  return cell.empty() ? name.empty() : !is_word(cell) && is_name(name);
}

/// The rows near the top by which the others are judged. A line is 0 if there is no such row.
struct Landmarks {
  explicit Landmarks(const Grid& grid) {
    RowReader reader = grid.top;
    std::int64_t titles_left = sampled_rows;
    bool has_numbers = false;
    for (Row above, row; (titles_left > 0 || model.cells.empty()) && reader.next_uncommented(row);
         above = row, --titles_left) {
      const Census census(row);
      const bool ends_titles = titles_left > 0 && (census.words == 0 || is_number(row.cells[0]));
      if (ends_titles) titles_left = 0;
      has_numbers |= census.numbers > 0;
      if (row.cells.size() != grid.width) continue;
      if (!has_numbers && full_header == 0 && std::ranges::all_of(row.cells, is_name)) {
        full_header = row.number;
      }
      if (ends_titles && std::ranges::equal(above.cells, row.cells, is_name_over)) {
        plain_header = above.number;
        model = {};
      }
      if (model.cells.empty() && census.numbers > 0) model = row;
    }
    model.cells.resize(grid.width);
  }

  /// Names right above plain numbers. Rows above them are titles, even such as "Run,7".
  std::int64_t plain_header = 0;
  /// The first row that names every column, if no number stands above it.
  std::int64_t full_header = 0;
  /// The first row with numbers below the titles, which shows what each column holds.
  Row model;
};

bool has_comma(std::string_view cell) { return cell.find(',') != cell.npos; }
bool is_all_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("-0123456789") == cell.npos;
}

/// Whether `holds` for each of the first rows that are no comments.
template <class Predicate>
bool holds_for_rows(RowReader reader, const Predicate& holds) {
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && reader.next_uncommented(row); ++i) {
    if (!holds(row)) return false;
  }
  return true;
}

/// Names that are numbers give themselves away by their quotes.
bool is_quoted_alone(const Row& row, const Row& below) {
  const std::size_t empty_below = std::ranges::count_if(below.cells, &std::string_view::empty);
  return row.quoted_cells == row.cells.size() &&
         below.quoted_cells + empty_below < below.cells.size() &&
         std::ranges::none_of(row.cells, is_number_with_comma) &&
         !std::ranges::all_of(row.cells, &std::string_view::empty);
}

/// Whether the first column goes on as 0.1, 0.2 do, so that a 0 above it may start a scale.
bool steps_on_from_zero(RowReader rest) {
  const auto next = [&] {
    Row row;
    if (!rest.next_uncommented(row)) return std::nan("");
    return read_number(row.cells[0], has_comma(row.cells[0]) ? ',' : '.').value_or(NAN);
  };
  const double step = next();
  return std::abs(next() / step - 2) < 1e-3;
}

/// Whether `row` is pandas' 0,1,2 over fractions or an index. Other rows that count up are refused
/// where they may be names, and so is this one if it may start a scale or a comment be the header.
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
  const bool is_doubtful = has_rival || (first == 0 && steps_on_from_zero(rest));
  if (is_like_pandas && (is_over_index || (is_over_fractions && !is_doubtful))) return true;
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
      : layout_{grid.delimiter, grid.width, {}, grid.top}, options_(options), top_(grid) {}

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
    if (has_header_ || !is_whole(row) || !further.next_uncommented(below)) return false;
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
      return has_header_ || (row.number > top_.plain_header && !is_title);
    }
    if (!is_whole(row) || row.number < top_.full_header) {
      return std::ranges::none_of(row.cells, is_name);
    }
    // pandas leaves the name of its index empty.
    if (!has_header_ && row.cells[0].empty() && top_.model.cells[0] == "0") return false;
    if (is_below_names && std::ranges::all_of(row.cells, is_failed_reading)) return true;
    bool names_numbers = false;
    for (std::size_t i = 0; i < layout_.width; ++i) {
      const std::string_view cell = row.cells[i];
      if (!is_name(cell)) continue;
      if (!is_word(top_.model.cells[i])) {
        const bool is_repeated = last_ && is_whole(*last_) && last_->cells[i] == cell;
        names_numbers |= !is_below_names || !(is_led_by_digit(cell) || is_repeated);
      } else if (has_header_ && !is_led_by_digit(top_.model.cells[i])) {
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
        !last_ || Census(top_.model).numbers == 0) {
      return;
    }
    const auto& names = last_->cells;
    if (names.size() > 1 && last_->quoted_cells > 0) return;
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
  const Landmarks top_;
  /// The last heading that is no comment.
  std::optional<Row> last_;
  bool has_header_ = false;
};

}  // namespace

TableLayout find_layout(std::string_view text, const TableOptions& options) {
  return Headings(find_grid(text, options), options).find();
}

}  // namespace tilery::io
