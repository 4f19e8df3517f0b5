#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace tilery::runtime {

/// A 128-bit hash. It tells contents apart and detects damage; it does not resist forgery.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

/// The digest of `bytes` following all that `earlier` stands for.
Digest digest(std::string_view bytes, Digest earlier = {});

/// 32 hexadecimal digits.
std::string to_string(Digest value);

}  // namespace tilery::runtime
