#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "casters.h"
#include "module.h"
#include "tilery/io.h"

namespace tilery::python {
namespace {

using MaybeText = std::optional<std::string>;

/// A replay would not repeat it.
void before_file_access() { python_function("tilery._fuse.calls", "permit_file")(); }

std::optional<char> to_character(const MaybeText& text, const std::string& keyword) {
  if (!text) return std::nullopt;
  if (text->size() == 1) return text->front();
  throw ValueError(keyword + " must be one character, not '" + *text + "'");
}

Column to_column(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  return to_integer(value);
}

std::vector<Column> to_columns(nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::str>(value) || !nb::hasattr(value, "__len__")) return {to_column(value)};
  std::vector<Column> columns;
  for (const nb::handle item : value) columns.push_back(to_column(item));
  if (columns.empty()) throw ValueError("load: columns is empty; None stands for all");
  return columns;
}

nb::object load_file(const Path& path, const MaybeText& member, nb::handle columns,
                     const MaybeText& delimiter, const MaybeText& decimal,
                     std::optional<bool> header, std::int64_t skip_rows, MaybeDType dtype,
                     bool mmap) {
  before_file_access();
  const bool is_for_table =
      !columns.is_none() || delimiter || decimal || header || skip_rows != 0 || dtype;
  if (member && is_for_table) {
    throw ValueError("load: member is for archives, and the other options for tables");
  }
  if (member) return to_python(load_member(path.text, *member));
  if (is_for_table) {
    return to_python(
        load_table(path.text, {to_columns(columns), to_character(delimiter, "load: delimiter"),
                               to_character(decimal, "load: decimal"), header, skip_rows, dtype}));
  }
  if (file_format(path.text) != FileFormat::npz) return to_python(load(path.text, {mmap}));
  nb::dict arrays;
  for (auto& [name, array] : load_archive(path.text))
    arrays[nb::cast(name)] = to_python(std::move(array));
  return arrays;
}

bool is_mapping(nb::handle value) {
  return nb::isinstance(value, nb::module_::import_("collections.abc").attr("Mapping"));
}

Archive to_archive(nb::handle x) {
  if (!is_mapping(x)) return {{"arr_0", to_tensor(x)}};
  Archive arrays;
  for (const nb::handle name : x) {
    if (!nb::isinstance<nb::str>(name)) {
      throw TypeError(std::string("save: an array's name must be a str, not ") +
                      nb::inst_name(name).c_str());
    }
    arrays.emplace_back(nb::cast<std::string>(name), to_tensor(nb::object(x[name])));
  }
  return arrays;
}

void save_file(const Path& path, nb::handle x,
               const std::optional<std::vector<std::string>>& header, const MaybeText& delimiter,
               bool compressed) {
  before_file_access();
  const bool is_for_archive = compressed || is_mapping(x);
  if (is_for_archive && (header || delimiter)) {
    throw ValueError("save: header and delimiter are for tables, not archives");
  }
  if (is_for_archive) return save_archive(path.text, to_archive(x), {compressed});
  if (!header && !delimiter) return save(path.text, to_tensor(x));
  save_table(
      path.text, to_tensor(x),
      {header.value_or(std::vector<std::string>()), to_character(delimiter, "save: delimiter")});
}

void save_files(nb::handle files) {
  before_file_access();
  if (!is_mapping(files)) throw TypeError("save: give a path and an array, or a dict of them");
  SavedFiles all;
  for (const nb::handle path : files)
    all.emplace_back(to_path(path), to_tensor(nb::object(files[path])));
  save(all);
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def(
      "load", load_file, "path"_a, "member"_a = nb::none(), nb::kw_only(), "columns"_a = nb::none(),
      "delimiter"_a = nb::none(), "decimal"_a = nb::none(), "header"_a = nb::none(),
      "skip_rows"_a = 0, "dtype"_a = nb::none(), "mmap"_a = false,
      nb::sig("def load(path: Path, member: str | None = None, *, columns: int | str | "
              "collections.abc.Sequence[int | str] | None = None, delimiter: str | None = "
              "None, decimal: str | None = None, header: bool | None = None, skip_rows: int "
              "= 0, dtype: DTypeLike | None = None, mmap: bool = False) -> typing.Any"),
      "Reads a .npy file or a text table as a tensor, or a .npz archive as a dict.\n\n"
      "`member` picks one array of an archive. `columns` picks those of a table, by name or "
      "from 0, and `dtype` is by default float64. A table's layout is worked out from its text, "
      "unless the other options give it.\n\n"
      "The data of a .npy file stays on disk with `mmap`, under a memory limit, or if it is too "
      "large to hold. Using it is then an OSError once the file has been changed in place.");
  module.def(
      "save", save_file, "path"_a, "x"_a, nb::kw_only(), "header"_a = nb::none(),
      "delimiter"_a = nb::none(), "compressed"_a = false,
      nb::sig("def save(path: Path, x: ArrayLike | collections.abc.Mapping[str, ArrayLike], *, "
              "header: collections.abc.Sequence[str] | None = None, delimiter: str | None = "
              "None, compressed: bool = False) -> None"),
      "Writes an archive to .npz, a table to .csv, .tsv, .txt or .dat, and .npy to any other "
      "name.\n\nA dict gives the arrays of an archive, and `header` names the columns of a "
      "table. The file appears under its name only when whole.");
  module.def("save", save_files,
             nb::sig("def save(files: collections.abc.Mapping[typing.Any, ArrayLike], /) -> None"),
             "Computes the arrays together, and writes each to its path. No file is replaced until "
             "all are whole.");
}

}  // namespace tilery::python
