#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/digest.h"

namespace tilery::runtime {

/// Compiled kernels in a folder that processes share. Entries hold code that will run, so a folder
/// or a file that another user owns or can write to is ignored. Every failure is just a miss.
class DiskCache {
 public:
  static constexpr std::int64_t default_capacity = std::int64_t{256} << 20;

  /// The folder is made, private, by the first `store`.
  explicit DiskCache(std::string folder, std::int64_t capacity = default_capacity);

  /// Exactly what was stored, or nothing.
  std::optional<std::string> load(Digest key) const;

  /// Readers see the whole entry or none of it. Now and then this removes the entries that were
  /// used longest ago, so that the rest stay near the capacity. Other files are left alone.
  void store(Digest key, std::string_view contents) const;

 private:
  std::string folder_;
  std::int64_t capacity_;
};

}  // namespace tilery::runtime
