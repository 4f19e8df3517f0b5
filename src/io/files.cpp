// The public functions, and which format each name or file stands for.

#include <map>

#include "core/fail.h"
#include "exec/streaming/scope.h"
#include "graph/node.h"
#include "io/file.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/table/table.h"
#include "runtime/host_memory.h"
#include "tilery/evaluation.h"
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

void check_distinct(const SavedFiles& files) {
  if (files.size() == 1) return;
  std::map<std::filesystem::path, std::string_view> names;
  for (const auto& [path, x] : files) {
    const auto target = io::replaced_file(path);
    if (!target || names.emplace(*target, path).second) continue;
    fail<ValueError>("save: '{}' and '{}' name the same file", names[*target], path);
  }
}

io::Draft write_whole(const std::string& path, const Tensor& x) {
  const FileFormat format = io::format_to_write(path);
  if (format == FileFormat::npz) return io::write_npz(path, {{"arr_0", x}}, false);
  return format == FileFormat::table ? io::write_table(path, x, {}) : io::write_npy(path, x);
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

void save(const std::string& path, const Tensor& x) { save(SavedFiles{{path, x}}); }

void save(const SavedFiles& files) {
  check_distinct(files);
  SavedFiles streamed;
  SavedFiles others;
  std::vector<Tensor> pending;
  for (const auto& [path, x] : files) {
    const bool streams = io::format_to_write(path) == FileFormat::npy && io::is_streamed(x);
    (streams ? streamed : others).emplace_back(path, x);
    if (!streams && graph::Handle::node(x)->definition()->as<graph::Stored>() == nullptr)
      pending.push_back(x);
  }
  std::vector<io::Draft> drafts = io::stream_npy(streamed);
  // One alone is computed when its format has accepted it.
  if (pending.size() > 1) eval(pending);
  for (const auto& [path, x] : others) drafts.push_back(write_whole(path, x));
  io::publish(drafts);
}

void save_table(const std::string& path, const Tensor& x, const SaveTableOptions& options) {
  check_name(path, FileFormat::table, "a text table");
  io::publish(io::write_table(path, x, options));
}

void save_archive(const std::string& path, const Archive& arrays,
                  const SaveArchiveOptions& options) {
  check_name(path, FileFormat::npz, "a .npz archive");
  io::publish(io::write_npz(path, arrays, options.compressed));
}

}  // namespace tilery
