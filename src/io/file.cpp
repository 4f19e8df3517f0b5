#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/fail.h"

namespace tilery::io {

using runtime::File;

runtime::BufferPtr map_file(const std::string& path) {
  const auto failure = cannot_read(path);
  // Opening a pipe would otherwise wait for a writer.
  const auto file = std::make_shared<File>(path, O_RDONLY | O_NONBLOCK, failure);
  struct stat status{};
  file->check(::fstat(file->descriptor(), &status) == 0);
  if (!S_ISREG(status.st_mode)) fail<FileError>("{}: it is not a regular file", failure);
  return runtime::map_to_read(file);
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

FileFormat format_to_write(const std::string& path) {
  const auto extension = extension_of(path);
  for (const char* table : {".csv", ".tsv", ".txt", ".dat"}) {
    if (extension == table) return FileFormat::table;
  }
  for (const char* other : {".gz", ".bz2", ".xz", ".zst", ".xls", ".xlsx", ".json", ".mat", ".h5",
                            ".parquet", ".png", ".jpg", ".tif", ".tiff"}) {
    if (extension != other) continue;
    fail<ValueError>("save: '{}' names a {} file; save .npy, .npz, .csv, .tsv or .txt", path,
                     other);
  }
  return extension == ".npz" ? FileFormat::npz : FileFormat::npy;
}

std::optional<std::filesystem::path> replaced_file(const std::string& path) {
  // What cannot be looked at fails with its reason when it is opened.
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (exists(status) && !is_regular_file(status)) return std::nullopt;
  const auto resolved =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? std::filesystem::path(path) : resolved;
}

std::string cannot_read(const std::string& path) {
  return fmt::format("load: cannot read '{}'", path);
}

std::string cannot_write(const std::string& path) {
  return fmt::format("save: cannot write '{}'", path);
}

}  // namespace tilery::io
