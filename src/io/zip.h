#pragma once

#include <zip.h>

#include <memory>

namespace tilery::io {

template <auto Release>
struct ZipReleaser {
  void operator()(auto* object) const { Release(object); }
};

using Zip = std::unique_ptr<zip_t, ZipReleaser<zip_discard>>;
using ZipMember = std::unique_ptr<zip_file_t, ZipReleaser<zip_fclose>>;

struct ZipError : zip_error_t {
  ZipError() : zip_error_t{} { zip_error_init(this); }
  ~ZipError() { zip_error_fini(this); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
};

/// Takes over `source`, which may be null. Null on failure.
inline Zip open_zip(zip_source_t* source, int flags, ZipError& error) {
  Zip zip(source != nullptr ? zip_open_from_source(source, flags, &error) : nullptr);
  if (!zip) zip_source_free(source);
  return zip;
}

}  // namespace tilery::io
