#pragma once

#include "tilery/kernel/platform.h"

// Kernels see an element as `Bits`, the signed integer of its width, and order it by a key of that
// same type. So each is written once for all dtypes. This file is for g++ and NVRTC alike.
namespace tilery::order {

template <class Bits>
inline constexpr Bits highest = static_cast<Bits>(~0ULL >> (65 - 8 * sizeof(Bits)));

/// From sign and magnitude to two's complement, or back. It has no branch, as signs are random.
template <class Bits>
TILERY_HOST_DEVICE Bits swap_sign_forms(Bits bits) {
  const auto negative = static_cast<Bits>(bits >> (8 * sizeof(Bits) - 1));
  return static_cast<Bits>(((bits & highest<Bits>)^negative) - negative);
}

/// Maps elements to keys that ascend in the wanted order. Both zeros share a key, as do all NaNs.
struct Encoding {
  /// The bits of +inf; 0 for integers.
  long long infinity = 0;
  /// The sign bit for unsigned integers, and inverted for a descending order.
  long long flip = 0;

  template <class Bits>
  TILERY_HOST_DEVICE Bits key(Bits bits) const {
    return infinity != 0 ? key_of_float(bits) : static_cast<Bits>(bits ^ static_cast<Bits>(flip));
  }

  template <class Bits>
  TILERY_HOST_DEVICE Bits key_of_float(Bits bits) const {
    const Bits magnitude = bits & highest<Bits>;
    const Bits number = swap_sign_forms(bits);
    return (magnitude > static_cast<Bits>(infinity) ? nan<Bits>() : number) ^
           static_cast<Bits>(flip);
  }

  /// An element that has this key.
  template <class Bits>
  TILERY_HOST_DEVICE Bits element(Bits key) const {
    key ^= static_cast<Bits>(flip);
    return infinity != 0 ? swap_sign_forms(key) : key;
  }

  /// The usual quiet one.
  template <class Bits>
  TILERY_HOST_DEVICE Bits nan() const {
    return static_cast<Bits>(infinity | infinity >> 1);
  }
};

/// `count` rows to sort, each of `length` neighbouring elements. Neither number is 0.
struct Rows {
  const void* input = nullptr;
  /// One of these two is null, but for a sort on a GPU that asks for both.
  void* sorted = nullptr;
  long long* positions = nullptr;
  long long count = 0;
  long long length = 0;
  Encoding encoding;
};

}  // namespace tilery::order
