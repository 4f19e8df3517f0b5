#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tilery/tensor.h"

// .npy files, .npz archives and text tables. docs/files.md has the rules and the limits.
namespace tilery {

/// A name in a table's header, or a position from 0. Negative ones count from the end.
using Column = std::variant<std::int64_t, std::string>;

/// What is not given is worked out from the text.
struct TableOptions {
  /// All, if empty. The others may hold anything.
  std::vector<Column> columns{};
  /// A space stands for any run of blanks.
  std::optional<char> delimiter{};
  /// '.' or ','.
  std::optional<char> decimal{};
  /// Whether the first row holds names, even if they are numbers; or data, even if it has words.
  std::optional<bool> header{};
  /// Lines at the top to pass over.
  std::int64_t skip_rows = 0;
  /// Of the result. Without one it is float64, and an integer that this would round is an error.
  std::optional<DType> dtype{};
};

struct LoadOptions {
  /// Leaves the data of a .npy file on disk, to be read as it is used.
  bool mmap = false;
};

/// Reads a .npy file, an archive of one array, or a table. The data of a .npy file stays on disk
/// if `options` ask for that, under a memory limit, or if it is too large to hold. Using it is then
/// a FileError once the file has been changed in place; replacing or deleting it does no harm.
TILERY_API Tensor load(const std::string& path, const LoadOptions& options = {});

/// Gives shape (rows, columns), or (rows,) for one column. An empty cell, or one such as NA, is
/// NaN.
TILERY_API Tensor load_table(const std::string& path, const TableOptions& options = {});

/// Arrays and their names, in the order of the file.
using Archive = std::vector<std::pair<std::string, Tensor>>;

TILERY_API Archive load_archive(const std::string& path);
/// Unpacks only that array of an archive.
TILERY_API Tensor load_member(const std::string& path, const std::string& name);

enum class FileFormat : std::uint8_t { npy, npz, table };

/// What `load` takes an existing file for.
TILERY_API FileFormat file_format(const std::string& path);

/// Writes an archive to .npz, a table to .csv, .tsv, .txt or .dat, and .npy to any other name.
/// Like all that follow, the file appears under its name only when whole.
TILERY_API void save(const std::string& path, const Tensor& x);

/// Paths, and what to save to each.
using SavedFiles = std::vector<std::pair<std::string, Tensor>>;

/// Computes the tensors together, and replaces no file until all are whole.
TILERY_API void save(const SavedFiles& files);

struct SaveTableOptions {
  /// A name for each column, or none.
  std::vector<std::string> header{};
  /// By default a comma for .csv, a tab for .tsv, and else a space.
  std::optional<char> delimiter{};
};

/// Writes a real tensor of rank 2 or less, with the fewest digits that keep each value.
TILERY_API void save_table(const std::string& path, const Tensor& x,
                           const SaveTableOptions& options = {});

struct SaveArchiveOptions {
  bool compressed = false;
};

TILERY_API void save_archive(const std::string& path, const Archive& arrays,
                             const SaveArchiveOptions& options = {});

}  // namespace tilery
