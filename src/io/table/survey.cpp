#include "io/table/survey.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "io/contents.h"
#include "io/table/cells.h"

namespace tilery::io {
namespace {

constexpr std::int64_t sampled_cells = 1 << 18;
constexpr std::int64_t max_top_rows = 100'000;

/// Such as "1 200,5". Who groups thousands by a space writes a decimal comma.
bool is_cut_at_decimal_comma(const Row& row) {
  if (row.cells.size() != 2 || row.quoted_cells > 0) return false;
  const std::string_view line(row.cells[0].begin(), row.cells[1].end());
  return is_number(line) && (line.find("\u00a0") != line.npos || line.find("\u202f") != line.npos);
}

/// How well the first rows read with one delimiter.
struct Survey {
  Survey(std::string_view text, char delimiter, const TableOptions& options)
      : top(text, delimiter), delimiter(delimiter) {
    top.skip_lines(options.skip_rows);
    RowReader reader = top;
    std::int64_t cells = 0;
    std::int64_t others = 0;
    for (Row row; rows < sampled_rows && (rows == 0 || cells < sampled_cells) &&
                  others < max_top_rows && reader.next(row);) {
      if (row.is_comment) continue;
      const Census census(row);
      (census.numbers > 0 ? rows : others) += 1;
      cells += std::ssize(row.cells);
      cuts_a_number |= delimiter == ',' && is_cut_at_decimal_comma(row);
      score.first += census.words == 0 ? census.numbers : 0;
      score.second += census.numbers - census.words_with_digits;
      if (census.numbers + census.words > 1) {
        (census.numbers + census.words_with_digits > 0 ? cut_rows : cut_headings) += 1;
      }
      // A header settles a tie between rows of data, and so does an earlier row.
      auto& vote = votes.try_emplace(row.cells.size(), 0, -row.number).first->second;
      vote.first += census.numbers == 0 ? 0 : census.words == 0 ? 4 : 2;
      if (census.numbers == 0 && rows == 0 && vote.first == 0) vote.first = 1;
    }
  }

  std::size_t width() const {
    return std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  /// Whether the blanks lie inside this one's cells, as in "Plot 1" or "1 234".
  bool overrules(const Survey& by_blanks) const {
    const bool has_plain_rows = by_blanks.score.first > 0;
    return cut_rows * 2 > by_blanks.rows &&
           (has_plain_rows ? delimiter == '\t' && cut_headings > 0 : rows > 0);
  }

  RowReader top;
  char delimiter;
  /// Those with numbers.
  std::int64_t rows = 0;
  /// Rows of several filled cells, with digits and without.
  std::int64_t cut_rows = 0;
  std::int64_t cut_headings = 0;
  bool cuts_a_number = false;
  /// The numbers in rows without words; then all numbers, less what looks wrongly cut.
  std::pair<std::int64_t, std::int64_t> score{};
  std::map<std::size_t, std::pair<std::int64_t, std::int64_t>> votes;
};

Survey best_survey(std::string_view text, const TableOptions& options) {
  if (options.delimiter) return {text, *options.delimiter, options};
  std::vector<Survey> surveys;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    if (delimiter != options.decimal) surveys.emplace_back(text, delimiter, options);
  }
  std::erase_if(surveys,
                [](const Survey& one) { return one.cuts_a_number && one.cut_headings == 0; });
  Survey by_blanks(text, blanks, options);
  if (std::ranges::none_of(surveys, [&](const Survey& one) { return one.overrules(by_blanks); })) {
    surveys.insert(surveys.end() - 1, std::move(by_blanks));
  }
  return std::ranges::max(
      surveys, {}, [](const Survey& survey) { return std::pair(survey.rows > 0, survey.score); });
}

/// Of a text whose only row is one of names, or that has none and ends with a comment of names.
std::optional<Grid> grid_of_lone_header(std::string_view text, const TableOptions& options) {
  const auto may_name = [](std::string_view cell) {
    return cell.empty() || cell.find_first_of("0123456789+-.<[{") != 0;
  };
  std::optional<Grid> grid;
  bool has_names = false;
  for (const char tried : {blanks, '|', ',', ';', '\t'}) {
    const char delimiter = options.delimiter.value_or(tried);
    RowReader reader(text, delimiter);
    reader.skip_lines(options.skip_rows);
    const RowReader top = reader;
    Row header{.cells = {}, .is_comment = true};
    for (Row row; reader.next(row);) {
      if (!header.is_comment && !row.is_comment) return std::nullopt;
      if (header.is_comment) header = row;
    }
    if (header.cells.empty() || (grid && header.cells.size() == 1)) continue;
    grid = {delimiter, header.cells.size(), top};
    has_names = std::ranges::all_of(header.cells, may_name);
  }
  return has_names ? grid : std::nullopt;
}

}  // namespace

Census::Census(const Row& row) {
  std::int64_t missing = 0;
  for (const std::string_view cell : row.cells) {
    if (is_number(cell)) {
      ++numbers;
    } else if (is_missing(cell)) {
      missing += cell.empty() ? 0 : 1;
    } else {
      ++words;
      words_with_digits += cell.find_first_of("0123456789") != std::string_view::npos ? 1 : 0;
    }
  }
  if (words == 0) numbers += missing;
}

Grid find_grid(std::string_view text, const TableOptions& options) {
  const Survey survey = best_survey(text, options);
  if (survey.rows > 0) return {survey.delimiter, survey.width(), survey.top};
  if (const auto grid = grid_of_lone_header(text, options)) return *grid;
  fail<BadContents>("it holds no rows of numbers");
}

}  // namespace tilery::io
