#include <array>
#include <exception>
#include <set>

#include "core/fail.h"
#include "io/file.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/zip.h"
#include "tilery/evaluation.h"

namespace tilery::io {
namespace {

/// As NumPy's. The library's own default is the slowest.
constexpr int deflate_level = 6;

/// Lets libzip write into an open file, so that saving is as safe as for the other formats.
class ZipTarget {
 public:
  explicit ZipTarget(const runtime::File& file) : file_(file) {}

  static zip_int64_t serve(void* target, void* data, zip_uint64_t length, zip_source_cmd_t order) {
    auto& self = *static_cast<ZipTarget*>(target);
    try {
      return self.obey(order, data, length);
    } catch (...) {
      self.failure_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_WRITE, 0);
      return -1;
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  zip_int64_t obey(zip_source_cmd_t order, void* data, zip_uint64_t length) {
    switch (order) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, length);
      case ZIP_SOURCE_TELL_WRITE: return position_;
      case ZIP_SOURCE_STAT: static_cast<zip_stat_t*>(data)->valid = ZIP_STAT_SIZE; return 0;
      case ZIP_SOURCE_SEEK_WRITE:
        position_ = zip_source_seek_compute_offset(position_, size_, data, length, &error_);
        return position_ < 0 ? -1 : 0;
      case ZIP_SOURCE_WRITE:
        file_.write({static_cast<const char*>(data), length}, position_);
        position_ += static_cast<std::int64_t>(length);
        size_ = std::max(size_, position_);
        return static_cast<zip_int64_t>(length);
      default: return 0;
    }
  }

  const runtime::File& file_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
  ZipError error_;
  std::exception_ptr failure_;
};

struct Entry {
  std::string name;
  std::string header;
  Tensor array;
};

std::vector<Entry> evaluated_entries(const Archive& arrays) {
  std::set<std::string_view> names;
  std::vector<Entry> entries;
  std::vector<Tensor> together;
  for (const auto& [name, x] : arrays) {
    if (name.find('\0') != std::string::npos) {
      fail<ValueError>("save: the name '{}' holds a null character", printable(name));
    }
    if (!names.insert(name).second) fail<ValueError>("save: two arrays are named '{}'", name);
    entries.push_back({name + ".npy", format_npy_header(x.dtype(), x.shape()), x});
    together.push_back(x);
  }
  eval(together);
  for (Entry& entry : entries) {
    entry.array = entry.array.to(Device::cpu());
    // In a team all must take part in this, and only one writes.
    bytes_of(entry.array);
  }
  return entries;
}

bool add_entry(zip_t* zip, const Entry& entry, bool compressed) {
  const auto fragment = [](std::string_view bytes) {
    return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                 bytes.size()};
  };
  const std::array parts{fragment(entry.header), fragment(bytes_of(entry.array))};
  zip_source_t* source = zip_source_buffer_fragment(zip, parts.data(), parts.size(), 0);
  const auto index =
      source != nullptr ? zip_file_add(zip, entry.name.c_str(), source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0) zip_source_free(source);
  return index >= 0 &&
         zip_set_file_compression(zip, index, compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                  deflate_level) == 0;
}

}  // namespace

Draft write_npz(const std::string& path, const Archive& arrays, bool compressed) {
  const std::vector<Entry> entries = evaluated_entries(arrays);
  return write_draft(path, [&](const runtime::File& file) {
    // libzip writes nothing for an archive without members: an end record, and zero counts.
    if (entries.empty()) return file.write(std::string("PK\5\6") + std::string(18, '\0'));
    ZipTarget target(file);
    ZipError error;
    Zip zip = open_zip(zip_source_function_create(ZipTarget::serve, &target, &error), ZIP_TRUNCATE,
                       error);
    const auto check = [&](bool succeeded) {
      target.rethrow_failure();
      if (succeeded) return;
      fail<FileError>("{}: {}", cannot_write(path),
                      zip_error_strerror(zip ? zip_get_error(zip.get()) : &error));
    };
    check(zip != nullptr);
    for (const Entry& entry : entries) check(add_entry(zip.get(), entry, compressed));
    const bool is_closed = zip_close(zip.get()) == 0;
    if (is_closed) static_cast<void>(zip.release());
    check(is_closed);
  });
}

}  // namespace tilery::io
