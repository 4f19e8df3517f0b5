#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "io/contents.h"
#include "io/table/cells.h"
#include "io/table/layout.h"
#include "io/table/table.h"
#include "ops/build.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"

namespace tilery::io {
namespace {

void check_options(const TableOptions& options) {
  if (options.delimiter) check_delimiter("load", *options.delimiter);
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    fail<ValueError>("load: the decimal mark must be '.' or ',', not '{}'",
                     printable({&*options.decimal, 1}));
  }
  if (options.skip_rows < 0) fail<ValueError>("load: cannot skip {} rows", options.skip_rows);
  if (options.dtype && !is_integer(*options.dtype) && kind_of(*options.dtype) != Kind::real) {
    fail<TypeError>("load: a table holds integers or real numbers, not {}", name(*options.dtype));
  }
}

std::string with_doubled_quotes(std::string_view name) {
  std::string text;
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text;
}

constexpr std::int64_t no_line = std::numeric_limits<std::int64_t>::max();

std::int64_t line_of_next_data(RowReader reader) {
  Row row;
  return reader.next_uncommented(row) ? row.number : no_line;
}

class TableReader {
 public:
  TableReader(std::string_view text, const TableOptions& options)
      : layout_(find_layout(text, options)),
        reads_all_(options.columns.empty()),
        dtype_(options.dtype) {
    // A delimiter at the end of each row makes no column.
    width_ = layout_.width - (has_only_trailing_delimiters() ? 1 : 0);
    for (const Column& column : options.columns) columns_.push_back(position_of(column));
    if (reads_all_) {
      columns_.resize(width_);
      std::iota(columns_.begin(), columns_.end(), 0);
    }
    decimal_ = options.decimal ? *options.decimal : find_decimal_mark();
  }

  /// Writes straight into the tensor's memory, which is made for `most_rows`.
  Tensor read(std::int64_t most_rows) const {
    const auto width = std::ssize(columns_);
    const DType dtype = dtype_.value_or(float64);
    const int size = itemsize(dtype);
    auto buffer = runtime::allocate_host(byte_count({most_rows, width}, dtype));
    std::int64_t count = 0;
    for_each_cell([&](const Row& row, std::size_t column) {
      if (count == most_rows * width) fail<BadContents>("it was changed while it was read");
      const std::uint64_t bits = bits_of(row, column);
      std::memcpy(buffer->data + size * count++, &bits, size);
      return true;
    });
    const Shape shape = width > 1 ? Shape{count / width, width} : Shape{count};
    return ops::make_stored(std::move(buffer), 0, dtype, shape, row_major_strides(shape));
  }

  /// A row has a line of its own, and a byte for each cell but the last.
  std::int64_t most_rows(std::string_view text) const {
    std::int64_t lines = 1;
    for (std::size_t i = 1; i < text.size(); ++i) {
      const bool follows_break = text[i - 1] == '\n' || text[i - 1] == '\r';
      lines += follows_break && text[i] != '\n' && text[i] != '\r' ? 1 : 0;
    }
    return std::min(lines, static_cast<std::int64_t>(text.size() / layout_.width) + 1);
  }

 private:
  std::uint64_t bits_of(const Row& row, std::size_t column) const {
    const std::string_view cell = row.cells[column];
    if (dtype_ && is_integer(*dtype_)) {
      const auto value = read_integer(cell, decimal_);
      if (!value || side_of_range(*value, *dtype_) != 0) refuse_cell(row, column);
      return to_bits("load", *value, *dtype_)[0];
    }
    auto value = read_number(cell, decimal_);
    if (!value && is_missing(cell)) value = NAN;
    if (!value) refuse_cell(row, column);
    if (dtype_) {
      const auto bits = [&](double x) { return to_bits("load", x, *dtype_)[0]; };
      if (std::isfinite(*value) && bits(std::abs(*value)) == bits(INFINITY))
        refuse_cell(row, column);
      return bits(*value);
    }
    if (is_rounded_integer(cell, *value, decimal_)) {
      refuse(row, column,
             fmt::format("float64 would round {}; give dtype=int64 or uint64 (--dtype) to keep it, "
                         "or float64 to round it",
                         printable(cell)));
    }
    return std::bit_cast<std::uint64_t>(*value);
  }

  /// Until `visit` gives false.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    constexpr int rows_between_checks = 256;
    RowReader reader = layout_.data;
    std::int64_t count = 0;
    const std::int64_t first_data = line_of_next_data(reader);
    std::int64_t next_data = first_data;
    for (Row row; reader.next_even_if_empty(row);) {
      if (++count % rows_between_checks == 0) runtime::allow_interruption();
      if (row.is_empty) {
        // Amid the data it is how pandas writes NaN. Around it, it is a spreadsheet's margin.
        if (next_data < row.number) next_data = line_of_next_data(reader);
        if (next_data == first_data || next_data == no_line) continue;
      }
      if (row.is_comment) {
        if (!may_be_data(row)) continue;
        refuse(row, 0,
               "it may be a comment or data; put a space after the mark, or quote the cell");
      }
      if (row.has_open_quote) refuse(row, row.cells.size() - 1, "its quote is never closed");
      if (row.cells.size() != layout_.width) {
        refuse(row, std::min(row.cells.size(), layout_.width),
               fmt::format("the row is ragged: it has {} cells, and the table {}", row.cells.size(),
                           layout_.width));
      }
      if (!visit(row)) return;
    }
  }

  /// Such as "#ff0000,5". A row such as "#1,5" is one that was commented out.
  bool may_be_data(const Row& comment) const {
    return comment.has_no_blank_after_mark && layout_.delimiter != blanks &&
           comment.cells.size() == layout_.width && !is_number(comment.cells[0]) &&
           std::ranges::any_of(comment.cells, is_number);
  }

  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    for_each_row([&](const Row& row) {
      return std::ranges::all_of(columns_, [&](std::size_t column) { return visit(row, column); });
    });
  }

  bool has_only_trailing_delimiters() const {
    if (layout_.width == 1 || !name_of(layout_.width - 1).empty()) return false;
    bool all_empty = true;
    for_each_row([&](const Row& row) { return all_empty = row.cells.back().empty(); });
    return all_empty;
  }

  std::string_view name_of(std::size_t column) const {
    const auto& headers = layout_.headers;
    return headers.empty() || column >= headers[0].cells.size() ? "" : headers[0].cells[column];
  }

  std::size_t position_of(const Column& column) const {
    const auto* position = std::get_if<std::int64_t>(&column);
    if (position == nullptr) return position_of(std::get<std::string>(column));
    const auto count = static_cast<std::int64_t>(width_);
    if (*position < -count || *position >= count) {
      fail<BadContents>("it has columns 0 to {}, and no column {}", count - 1, *position);
    }
    return static_cast<std::size_t>(*position + (*position < 0 ? count : 0));
  }

  std::size_t position_of(const std::string& name) const {
    const std::string spelled = with_doubled_quotes(name);
    for (const Row& header : layout_.headers) {
      // The mark of a comment may have been part of the first name, as in "% change".
      const auto matches = [&](const std::string_view& cell) {
        return cell == name || cell == spelled ||
               (header.is_comment && &cell == header.cells.data() && name.ends_with(cell) &&
                name.find_first_not_of("#% ") == name.size() - cell.size());
      };
      const auto found = std::ranges::find_if(header.cells, matches);
      if (found == header.cells.end()) continue;
      const auto position = static_cast<std::size_t>(found - header.cells.begin());
      if (std::ranges::count_if(header.cells, matches) > 1) {
        refuse(header, position, "another column has this name too; choose by number");
      }
      if (header.cells.size() == layout_.width || header.cells.size() == width_) return position;
      refuse(header, position, "the header does not have a name for each column; choose by number");
    }
    if (layout_.headers.empty()) {
      fail<BadContents>("it has no header, and so no column '{}'", printable(name));
    }
    constexpr std::size_t most = 20;
    const auto& cells = layout_.headers[0].cells;
    std::vector<std::string> names(std::min(cells.size(), most));
    std::ranges::transform(std::span(cells).first(names.size()), names.begin(), printable);
    fail<BadContents>("it has no column '{}', only {}{}", printable(name), fmt::join(names, ", "),
                      cells.size() > most ? ", ..." : "");
  }

  /// The first cell that reads in only one way decides. If none does, a comma between semicolons
  /// marks decimals, and so does a point between other delimiters.
  char find_decimal_mark() const {
    const char usual = layout_.delimiter == ';' ? ',' : '.';
    const char other = usual == ',' ? '.' : ',';
    std::optional<char> mark;
    std::optional<std::pair<Row, std::size_t>> doubtful;
    for_each_cell([&](const Row& row, std::size_t column) {
      const std::string_view cell = row.cells[column];
      if (cell.find_first_of(".,") == std::string_view::npos) return true;
      const bool with_point = read_number(cell, '.').has_value();
      const bool with_comma = read_number(cell, ',').has_value();
      if (with_point != with_comma) mark = with_point ? '.' : ',';
      if (with_point && !doubtful && cell.find(other) != cell.npos) doubtful.emplace(row, column);
      return !mark;
    });
    if (mark || !doubtful) return mark.value_or(usual);
    const auto& [row, column] = *doubtful;
    refuse(
        row, column,
        fmt::format("the {} in '{}' may mark decimals or thousands; say which with decimal='{}' "
                    "or '{}' (--decimal)",
                    other == ',' ? "comma" : "point", printable(row.cells[column]), other, usual));
  }

  [[noreturn]] void refuse_cell(const Row& row, std::size_t column) const {
    const std::string_view cell = row.cells[column];
    std::string reason = "is not a number";
    if (reads_all_ && width_ > 1) reason += "; choose the columns to read";
    if (is_number(cell))
      reason = fmt::format("does not have the table's decimal mark, '{}'", decimal_);
    if (read_number(cell, decimal_) || is_missing(cell)) {
      reason = fmt::format("does not fit {}", name(dtype_.value_or(float64)));
    }
    refuse(row, column, fmt::format("'{}' {}", printable(cell), reason));
  }

  [[noreturn]] void refuse(const Row& row, std::size_t column, std::string_view reason) const {
    const auto name = name_of(column);
    fail<BadContents>("row {}, column {}{}: {}", row.number, column + 1,
                      name.empty() ? "" : fmt::format(" ('{}')", printable(name)), reason);
  }

  TableLayout layout_;
  std::size_t width_ = 0;
  bool reads_all_;
  std::optional<DType> dtype_;
  std::vector<std::size_t> columns_;
  char decimal_ = '.';
};

}  // namespace

Tensor read_table(std::string_view text, const TableOptions& options) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::size_t inspected_bytes = 4096;
  check_options(options);
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.substr(0, inspected_bytes).find('\0') != std::string_view::npos) {
    fail<BadContents>("it is not a .npy file, a .npz archive or UTF-8 text");
  }
  const runtime::Work work;
  const TableReader reader(text, options);
  return reader.read(reader.most_rows(text));
}

}  // namespace tilery::io
