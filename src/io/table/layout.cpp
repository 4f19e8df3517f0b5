#include "io/table/layout.h"

#include <algorithm>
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

bool is_word(std::string_view cell) { return !cell.empty() && !is_number(cell); }
bool is_name(std::string_view cell) { return is_word(cell) && !stands_for_value(cell); }
bool is_led_by_digit(std::string_view cell) { return cell.find_first_of("0123456789") == 0; }

/// The line of a row of names that stands right above plain numbers, with only rows that start with
/// words above it. Those are titles, such as "Run,7", whatever numbers they hold. 0 if there is
/// none.
std::int64_t line_of_plain_header(RowReader reader, std::size_t width) {
  Row above;
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && next_uncommented(reader, row); ++i, above = row) {
    if (Census(row).words > 0 && !is_number(row.cells[0])) continue;
    const auto fits = [](std::string_view name, std::string_view cell) {
      return is_number(cell) ? is_name(name) : name.empty() && cell.empty();
    };
    const bool is_header =
        row.cells.size() == width && std::ranges::equal(above.cells, row.cells, fits);
    return is_header ? above.number : 0;
  }
  return 0;
}

/// Names that are numbers give themselves away by their quotes, or as pandas' ",0,1" over "0,...".
bool has_numbers_as_names(const Row& row, const Row& below) {
  const auto has_comma = [](std::string_view cell) { return cell.find(',') != cell.npos; };
  const std::size_t empty_below = std::ranges::count_if(below.cells, &std::string_view::empty);
  if (row.quoted_cells == row.cells.size() &&
      below.quoted_cells + empty_below < below.cells.size()) {
    return std::ranges::none_of(row.cells, has_comma) &&
           !std::ranges::all_of(row.cells, &std::string_view::empty);
  }
  for (std::size_t i = 1; i < row.cells.size(); ++i) {
    if (row.cells[i] != std::to_string(i - 1)) return false;
  }
  return row.cells[0].empty() && below.cells[0] == "0";
}

/// Under a header of one cell, 1,5 may as well be one number as two.
bool may_be_one_column(RowReader data) {
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && next_uncommented(data, row); ++i) {
    if (row.cells.size() == 1) continue;
    std::string line(row.cells[0]);
    std::erase(line, ' ');
    (line += ',') += row.cells[1];
    const bool are_adjacent = row.cells[0].end() + 1 == row.cells[1].begin();
    if (!are_adjacent || !read_number(line, ',')) return false;
  }
  return true;
}

/// Tells the titles, names and units at the top from the first rows of data.
class Headings {
 public:
  Headings(const Grid& grid, const TableOptions& options)
      : layout_{grid.delimiter, grid.width, {}, grid.top},
        options_(options),
        plain_header_(line_of_plain_header(grid.top, grid.width)) {
    for (RowReader reader = grid.top; next_uncommented(reader, model_);) {
      if (model_.number > plain_header_ && is_whole(model_) && Census(model_).numbers > 0) break;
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
    return !has_header_ && is_whole(row) && next_uncommented(rest, below) &&
           has_numbers_as_names(row, below);
  }

  /// In doubt it is data: a word there is an error, but a row that is passed over goes unnoticed.
  bool is_data(const Row& row) const {
    const Census census(row);
    if (census.numbers > 0) {
      return has_header_ || (row.number > plain_header_ && (is_whole(row) || census.words == 0));
    }
    if (!is_whole(row) || row.number < full_header_) {
      return std::ranges::none_of(row.cells, is_name);
    }
    // pandas leaves the name of its index empty.
    if (!has_header_ && row.cells[0].empty() && model_.cells[0] == "0") return false;

    const bool is_below_names = has_header_ || (last_ && layout_.width == 1);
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

  void refuse_doubtful_comma() const {
    if (!options_.delimiter && !options_.decimal && layout_.delimiter == ',' &&
        layout_.width == 2 && last_ && last_->cells.size() == 1 &&
        may_be_one_column(layout_.data)) {
      fail<BadContents>(
          "row {}, column 1: under '{}' a comma may part two columns or mark decimals; give the "
          "delimiter or the decimal mark",
          last_->number, printable(last_->cells[0]));
    }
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
