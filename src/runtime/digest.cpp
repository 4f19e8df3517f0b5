#include "runtime/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <array>

namespace tilery::runtime {

Digest digest(std::string_view bytes, Digest earlier) {
  const XXH128_hash_t own = XXH3_128bits(bytes.data(), bytes.size());
  const std::array<std::uint64_t, 4> both{earlier.high, earlier.low, own.high64, own.low64};
  const XXH128_hash_t chained = XXH3_128bits(both.data(), sizeof both);
  return {.high = chained.high64, .low = chained.low64};
}

std::string to_string(Digest value) { return fmt::format("{:016x}{:016x}", value.high, value.low); }

}  // namespace tilery::runtime
