#include "files.h"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>
#include <filesystem>

#include "language/convert.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

/// The colon after a file's name, which may hold colons itself.
std::size_t find_selection(const std::string& source) {
  std::error_code ignored;
  if (std::filesystem::exists(source, ignored)) return std::string::npos;
  auto colon = source.rfind(':');
  while (colon != std::string::npos && colon > 0 &&
         !std::filesystem::exists(source.substr(0, colon), ignored)) {
    colon = source.rfind(':', colon - 1);
  }
  return colon == 0 ? std::string::npos : colon;
}

Column take_column(std::string_view& list) {
  if (const auto close = list.find('"', 1); list.starts_with('"') && close != list.npos) {
    const std::string name(list.substr(1, close - 1));
    list.remove_prefix(close + 1);
    return name;
  }
  const auto word = list.substr(0, list.find(','));
  list.remove_prefix(word.size());
  std::int64_t position = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), position);
  if (error == std::errc{} && end == word.end()) return position;
  return std::string(word);
}

std::vector<Column> read_columns(std::string_view selection) {
  std::string_view list = selection;
  std::vector<Column> columns{take_column(list)};
  while (list.starts_with(',')) columns.push_back(take_column(list = list.substr(1)));
  if (!list.empty())
    throw ValueError(fmt::format("expected a comma after a quote in {}", selection));
  return columns;
}

}  // namespace

Tensor read_input(const std::string& source, InputOptions options) {
  const auto colon = find_selection(source);
  const std::string path = source.substr(0, colon);
  const FileFormat format = file_format(path);
  if (colon == std::string::npos) {
    return format == FileFormat::table ? load_table(path, options.table)
                                       : load(path, options.array);
  }
  const std::string selection = source.substr(colon + 1);
  if (format == FileFormat::npy) {
    throw FileError(fmt::format("'{}' is one array, with no member or column '{}'; use a subscript",
                                path, selection));
  }
  if (format == FileFormat::npz) return load_member(path, selection);
  options.table.columns = read_columns(selection);
  return load_table(path, options.table);
}

Archive arrays_to_save(const std::string& path, const Value& result, Device device) {
  TensorMaker maker;
  const auto tensor_of = [&](const Value& value) {
    const bool stays = std::holds_alternative<Tensor>(value);
    return maker.make(value, {.device = stays ? std::nullopt : std::optional(device)});
  };
  const auto* tuple = std::get_if<Sequence>(&result);
  if (!is_archive_name(path) || !tuple || tuple->kind() != Sequence::Kind::tuple) {
    return {{"arr_0", tensor_of(result)}};
  }
  Archive arrays;
  for (std::size_t i = 0; i < tuple->items().size(); ++i) {
    const auto fields = tuple->fields();
    arrays.emplace_back(fields.empty() ? fmt::format("arr_{}", i) : fields[i],
                        tensor_of(tuple->items()[i]));
  }
  return arrays;
}

void write_output(const std::string& path, const Archive& arrays, bool compressed) {
  if (is_archive_name(path)) return save_archive(path, arrays, {compressed});
  save(path, arrays.front().second);
}

bool is_archive_name(const std::string& path) {
  return strcasecmp(std::filesystem::path(path).extension().c_str(), ".npz") == 0;
}

}  // namespace tilery::cli
