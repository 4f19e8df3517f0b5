// The public functions, and which format each name or file stands for.

#include "core/fail.h"
#include "exec/streaming/scope.h"
#include "io/file.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/table/table.h"
#include "runtime/host_memory.h"
#include "tilery/io.h"

namespace tilery {
namespace {

FileFormat stored_format(const std::string& path, const runtime::Buffer& file) {
  const std::string_view start = io::text_of(file);
  if (start.starts_with(io::npy_magic)) return FileFormat::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return FileFormat::npz;
  // A damaged file then gets the error of the format that it claims.
  const auto extension = io::extension_of(path);
  if (extension == ".npy") return FileFormat::npy;
  return extension == ".npz" ? FileFormat::npz : FileFormat::table;
}

/// Gives `read` the mapped file and its format, and names the file in what that throws.
template <class Read>
auto read_file(const std::string& path, const Read& read) {
  const auto file = io::map_file(path);
  decltype(read(file, FileFormat::npy)) contents{};
  try {
    runtime::read_unchanged(*file, [&] { contents = read(file, stored_format(path, *file)); });
  } catch (const io::BadContents& error) {
    fail<FileError>("{}: {}", io::cannot_read(path), error.what());
  }
  return contents;
}

/// Whether the caller's limit or the machine's speaks against reading so many bytes.
bool is_better_left_on_disk(std::int64_t bytes) {
  const auto scope = exec::Scope::current(Device::cpu());
  if (scope && (scope->options().memory_limit || scope->team() != nullptr)) return true;
  // Asking the system takes longer than reading a small file.
  constexpr std::int64_t small = 1 << 20;
  return bytes > small && bytes > runtime::spare_host_memory() / 2;
}

void require_archive(FileFormat format) {
  if (format != FileFormat::npz) fail<io::BadContents>("it is not a .npz archive");
}

/// No program would look for the contents under a name that promises another format.
void check_name(const std::string& path, FileFormat format, std::string_view contents) {
  const FileFormat named = io::format_to_write(path);
  const auto extension = io::extension_of(path);
  if (named == format || (named == FileFormat::npy && extension != ".npy")) return;
  fail<ValueError>("save: {} cannot go to a {} file such as '{}'", contents, extension, path);
}

}  // namespace

Tensor load(const std::string& path, const LoadOptions& options) {
  return read_file(path, [&](const runtime::BufferPtr& file, FileFormat format) {
    if (format == FileFormat::table) return io::read_table(io::text_of(*file), {});
    if (format == FileFormat::npz) return io::read_npz_member(*file, std::nullopt);
    if (!options.mmap && !is_better_left_on_disk(file->bytes)) return io::read_npy(*file);
    runtime::prepare_to_hold(*file);
    return io::view_npy(file);
  });
}

Tensor load_table(const std::string& path, const TableOptions& options) {
  return read_file(path, [&](const runtime::BufferPtr& file, FileFormat format) {
    if (format != FileFormat::table) fail<io::BadContents>("it is not a text table");
    return io::read_table(io::text_of(*file), options);
  });
}

Archive load_archive(const std::string& path) {
  return read_file(path, [](const runtime::BufferPtr& file, FileFormat format) {
    require_archive(format);
    return io::read_npz(*file);
  });
}

Tensor load_member(const std::string& path, const std::string& name) {
  return read_file(path, [&](const runtime::BufferPtr& file, FileFormat format) {
    require_archive(format);
    return io::read_npz_member(*file, name);
  });
}

FileFormat file_format(const std::string& path) {
  return read_file(path,
                   [](const runtime::BufferPtr& /*file*/, FileFormat format) { return format; });
}

void save(const std::string& path, const Tensor& x) {
  switch (io::format_to_write(path)) {
    case FileFormat::npy: return io::write_npy(path, x);
    case FileFormat::npz: return save_archive(path, {{"arr_0", x}});
    case FileFormat::table: return save_table(path, x);
  }
}

void save_table(const std::string& path, const Tensor& x, const SaveTableOptions& options) {
  check_name(path, FileFormat::table, "a text table");
  io::write_table(path, x, options);
}

void save_archive(const std::string& path, const Archive& arrays,
                  const SaveArchiveOptions& options) {
  check_name(path, FileFormat::npz, "a .npz archive");
  io::write_npz(path, arrays, options.compressed);
}

}  // namespace tilery
