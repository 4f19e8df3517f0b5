#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tilery::io {

/// As a delimiter: any run of spaces and tabs.
inline constexpr char blanks = ' ';

struct Row {
  /// Of the line that it starts on, from 1.
  std::int64_t number = 0;
  /// Without blanks or quotes around them. A quote inside is still doubled.
  std::vector<std::string_view> cells;
  std::size_t quoted_cells = 0;
  /// Its cells are then those after the '#' or '%'.
  bool is_comment = false;
  /// As in "#ff0000", which may be a cell.
  bool has_no_blank_after_mark = false;
  /// Its last cell then runs to the end of the text.
  bool has_open_quote = false;
  /// No cell has text or quotes.
  bool is_empty = false;
};

/// Cuts text into rows and cells as RFC 4180 does, with any kind of line end.
class RowReader {
 public:
  RowReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  void skip_lines(std::int64_t count);
  /// Passes over blank rows, also those of only delimiters. False at the end.
  bool next(Row& row);
  bool next_uncommented(Row& row);
  /// As `next`, but gives the rows of only delimiters too.
  bool next_even_if_empty(Row& row);

 private:
  bool at_line_end() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; }
  bool is_blank(char c) const {
    return (c == ' ' || c == '\t') && (c != delimiter_ || delimiter_ == blanks);
  }
  void skip_blanks();
  void skip_rest_of_line();
  void end_line();
  /// Whether any was not empty, or was in quotes.
  bool read_cells(Row& row);
  std::string_view read_plain();
  std::string_view read_quoted(Row& row);

  std::string_view rest_;
  char delimiter_;
  std::int64_t line_ = 1;
};

/// Throws a ValueError unless it can stand between numbers.
void check_delimiter(std::string_view operation, char delimiter);

}  // namespace tilery::io
