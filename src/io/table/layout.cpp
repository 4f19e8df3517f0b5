#include "io/table/layout.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "io/contents.h"
#include "io/table/cells.h"

namespace tilery::io {
namespace {

/// The layout is judged by so many rows with numbers, or cells.
constexpr std::int64_t sampled_rows = 1000;
constexpr std::int64_t sampled_cells = 1 << 18;
constexpr std::int64_t max_top_rows = 100'000;
constexpr std::size_t max_headers = 8;

struct Census {
  explicit Census(const Row& row) {
    for (const std::string_view cell : row.cells) {
      if (cell.empty()) continue;
      if (is_number(cell)) {
        ++numbers;
        continue;
      }
      ++words;
      placeholders += is_placeholder(cell) ? 1 : 0;
      near_numbers += starts_as_number(cell) ? 1 : 0;
      led_by_digits += cell.find_first_of("0123456789") == 0 ? 1 : 0;
      words_with_digits += cell.find_first_of("0123456789") != std::string_view::npos ? 1 : 0;
    }
  }

  /// A row of mistyped numbers must not pass for a header.
  bool may_be_data() const { return numbers > 0 || placeholders + near_numbers == words; }

  std::int64_t numbers = 0;
  std::int64_t words = 0;
  std::int64_t placeholders = 0;
  std::int64_t near_numbers = 0;
  std::int64_t led_by_digits = 0;
  std::int64_t words_with_digits = 0;
};

/// How well the first rows read with one delimiter.
struct Survey {
  Survey(std::string_view text, char delimiter, const TableOptions& options)
      : top(text, delimiter), delimiter(delimiter) {
    top.skip_lines(options.skip_rows);
    RowReader reader = top;
    std::int64_t rows = 0;
    std::int64_t cells = 0;
    std::int64_t others = 0;
    for (Row row; rows < sampled_rows && (rows == 0 || cells < sampled_cells) &&
                  others < max_top_rows && reader.next(row);) {
      if (row.is_comment) continue;
      const Census census(row);
      (census.numbers > 0 ? rows : others) += 1;
      cells += std::ssize(row.cells);
      score.first += census.words == 0 ? census.numbers : 0;
      score.second += census.numbers - census.words_with_digits;
      // A header settles a tie between rows of data, and so does an earlier row.
      auto& vote = votes.try_emplace(row.cells.size(), 0, -row.number).first->second;
      vote.first += census.numbers == 0 ? 0 : census.words == 0 ? 4 : 2;
      if (census.numbers == 0 && rows == 0 && vote.first == 0) vote.first = 1;
    }
    has_numbers = rows > 0;
  }

  std::size_t width() const {
    return std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  RowReader top;
  char delimiter;
  bool has_numbers = false;
  /// The numbers in rows without words; then all numbers, less what looks wrongly cut.
  std::pair<std::int64_t, std::int64_t> score{};
  std::map<std::size_t, std::pair<std::int64_t, std::int64_t>> votes;
};

Survey best_survey(std::string_view text, const TableOptions& options) {
  if (options.delimiter) return {text, *options.delimiter, options};
  std::vector<Survey> surveys;
  for (const char delimiter : {'\t', ';', ',', blanks, '|'}) {
    if (delimiter != options.decimal) surveys.emplace_back(text, delimiter, options);
  }
  return std::ranges::max(surveys, {}, [](const Survey& survey) {
    return std::pair(survey.has_numbers, survey.score);
  });
}

/// The line of a header that stands right above plain numbers, with only rows that hold words above
/// it. Those are titles, such as "Run,7", whatever numbers they hold. 0 if there is none.
std::int64_t line_of_plain_header(RowReader reader, std::size_t width) {
  std::int64_t line = 0;
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && reader.next(row); ++i) {
    if (row.is_comment) continue;
    const Census census(row);
    if (census.words == 0) return line;
    line = row.cells.size() == width && !census.may_be_data() ? row.number : 0;
  }
  return 0;
}

/// Under a header of one cell, 1,5 may as well be one number as two.
bool may_be_one_column(RowReader data) {
  Row row;
  for (std::int64_t i = 0; i < sampled_rows && data.next(row); ++i) {
    const auto are_digits = [&](std::string_view cell) {
      return cell.find_first_not_of("0123456789") == std::string_view::npos;
    };
    if (row.is_comment || row.cells.size() == 1) continue;
    const auto whole = row.cells[0].substr(row.cells[0].starts_with('-') ? 1 : 0);
    const bool are_adjacent = row.cells[0].end() + 1 == row.cells[1].begin();
    if (!are_adjacent || !are_digits(whole) || !are_digits(row.cells[1])) return false;
  }
  return true;
}

}  // namespace

TableLayout find_layout(std::string_view text, const TableOptions& options) {
  const Survey survey = best_survey(text, options);
  if (!survey.has_numbers) fail<BadContents>("it holds no rows of numbers");
  TableLayout layout{survey.delimiter, survey.width(), {}, survey.top};

  const auto header_line = options.header ? 0 : line_of_plain_header(layout.data, layout.width);
  bool has_header = false;
  std::optional<Row> title;
  RowReader reader = layout.data;
  for (Row row; reader.next(row); layout.data = reader) {
    if (row.has_open_quote) break;
    const bool is_whole = row.cells.size() == layout.width;
    // A header may lack the delimiter that ends each row of data.
    const bool may_name = is_whole || (row.cells.size() + 1 == layout.width && layout.width > 2);
    if (!row.is_comment) {
      const Census census(row);
      // Below the names, words that all start with digits are mistyped numbers.
      const bool is_mistyped =
          (has_header || (title && layout.width == 1)) && census.led_by_digits == census.words;
      const bool is_data =
          is_mistyped || (census.may_be_data() && (is_whole || census.words == 0 || has_header));
      const bool is_title = !has_header && row.number < header_line;
      if (options.header ? !*options.header || has_header : is_data && !is_title) break;
      // A spreadsheet pads a title to the width of the table.
      has_header |= options.header || (is_whole && census.words > 1 && census.numbers == 0);
      title = row;
    }
    if (!may_name && (row.is_comment || !options.header)) continue;
    if (layout.headers.size() == max_headers) layout.headers.pop_back();
    layout.headers.insert(layout.headers.begin(), row);
  }

  if (!options.delimiter && !options.decimal && layout.delimiter == ',' && layout.width == 2 &&
      title && title->cells.size() == 1 && may_be_one_column(layout.data)) {
    fail<BadContents>(
        "row {}, column 1: under '{}' a comma may part two columns or mark decimals; give the "
        "delimiter or the decimal mark",
        title->number, printable(title->cells[0]));
  }
  return layout;
}

}  // namespace tilery::io
