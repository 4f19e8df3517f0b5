#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/dtype.h"
#include "core/fail.h"
#include "io/file.h"
#include "io/npy.h"
#include "io/table/cells.h"
#include "io/table/rows.h"
#include "io/table/table.h"
#include "tilery/elementwise.h"

namespace tilery::io {
namespace {

/// Other programs quote such cells too, so quotes do not tell them from data.
void check_reads_as_header(const std::vector<std::string>& names) {
  if (!names.empty() && std::ranges::all_of(names, &std::string::empty)) {
    fail<ValueError>("save: a header of only empty names would be read as data");
  }
  if (const auto name = std::ranges::find_if(names, is_number_with_comma); name != names.end()) {
    fail<ValueError>("save: the name '{}' would be read as data; leave out its comma", *name);
  }
}

std::string header_line(const std::vector<std::string>& names, char delimiter) {
  // Quotes tell a row of such names from a row of data.
  const bool has_numbers =
      std::ranges::any_of(names, is_number) || std::ranges::any_of(names, stands_for_value);
  std::string line;
  for (const std::string& name : names) {
    if (!line.empty()) line += delimiter;
    if (!name.empty() && !name.starts_with(' ') && !has_numbers &&
        name.find_first_of(std::string("\"#%\r\n\t") + delimiter) == std::string::npos) {
      line += name;
      continue;
    }
    line += '"';
    for (const char c : name) line.append(c == '"' ? 2 : 1, c);
    line += '"';
  }
  return names.empty() ? line : line + '\n';
}

bool may_group_thousands(std::string_view cell) {
  return cell.size() > 4 && cell[cell.size() - 4] == '.' && read_number(cell, ',');
}

/// A first row such as 0,1,2 starts with +0 or 0.0, which tells it from a header. Between
/// semicolons 1.234 is written as 1.2340, which tells it from 1234.
template <class T>
void write_rows(const runtime::File& file, std::string_view bytes, std::int64_t columns,
                char delimiter, bool has_header) {
  constexpr std::size_t piece_bytes = 1 << 20;
  fmt::memory_buffer text;
  const auto* const first = reinterpret_cast<const T*>(bytes.data());
  // One row alone is never taken for a header, nor is the top of one column of integers.
  const bool needs_mark = !has_header && bytes.size() > columns * sizeof(T) &&
                          (columns > 1 ? delimiter != blanks : std::floating_point<T>) &&
                          may_be_names(std::vector<double>(first, first + columns));
  if (needs_mark && std::integral<T>) text.push_back('+');
  for (std::int64_t count = 1; !bytes.empty(); ++count, bytes.remove_prefix(sizeof(T))) {
    T value;
    std::memcpy(&value, bytes.data(), sizeof(T));
    // Few readers take "-nan".
    if (std::isnan(value)) value = std::numeric_limits<T>::quiet_NaN();
    const std::size_t start = text.size();
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), value);
    if (delimiter == ';' && may_group_thousands({text.begin() + start, text.end()}))
      text.push_back('0');
    if (needs_mark && std::floating_point<T> && count == 1) text.append(std::string_view(".0"));
    text.push_back(count % columns == 0 ? '\n' : delimiter);
    if (text.size() < piece_bytes) continue;
    file.write({text.data(), text.size()});
    text.clear();
  }
  file.write({text.data(), text.size()});
}

DType printed_dtype(DType dtype) {
  if (kind_of(dtype) == Kind::real) return dtype == float64 ? float64 : float32;
  return dtype == uint64 ? uint64 : int64;
}

auto row_writer(DType dtype) {
  if (dtype == float32) return write_rows<float>;
  if (dtype == float64) return write_rows<double>;
  return dtype == uint64 ? write_rows<std::uint64_t> : write_rows<std::int64_t>;
}

}  // namespace

Draft write_table(const std::string& path, const Tensor& x, const SaveTableOptions& options) {
  if (x.ndim() > 2) {
    fail<ShapeError>("save: a table has rank 2 or less, not shape {}; reshape it or save .npy",
                     to_string(x.shape()));
  }
  if (kind_of(x.dtype()) == Kind::complex) {
    fail<TypeError>("save: a table cannot hold {}; stack its parts or save .npy", name(x.dtype()));
  }
  const auto columns = x.ndim() == 2 ? x.shape()[1] : 1;
  if (!options.header.empty() && std::ssize(options.header) != columns) {
    fail<ValueError>("save: {} names do not fit {} columns", options.header.size(), columns);
  }
  check_reads_as_header(options.header);
  const auto extension = extension_of(path);
  const char usual = extension == ".csv" ? ',' : extension == ".tsv" ? '\t' : blanks;
  const char delimiter = options.delimiter.value_or(usual);
  check_delimiter("save", delimiter);

  const Tensor values = astype(x.to(Device::cpu()), printed_dtype(x.dtype()));
  const auto bytes = bytes_of(values);
  return write_draft(path, [&](const runtime::File& file) {
    file.write(header_line(options.header, delimiter));
    row_writer(values.dtype())(file, bytes, columns, delimiter, !options.header.empty());
  });
}

}  // namespace tilery::io
