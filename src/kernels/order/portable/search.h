#pragma once

#include "kernels/order/portable/keys.h"

namespace tilery::order {

/// For each of `count` values, its place among `length` ascending elements. Neither number is 0.
struct Search {
  const void* sorted = nullptr;
  const void* values = nullptr;
  long long* places = nullptr;
  long long length = 0;
  long long count = 0;
  /// 1 if a value goes after its equals, else 0.
  long long is_right = 0;
  Encoding encoding;
};

template <class Bits>
struct ComplexBits {
  Bits real;
  Bits imag;
};

template <class Bits>
TILERY_HOST_DEVICE bool precedes(const Encoding& encoding, Bits a, Bits b) {
  return encoding.key(a) < encoding.key(b);
}

template <class Bits>
TILERY_HOST_DEVICE bool precedes(const Encoding& encoding, ComplexBits<Bits> a,
                                 ComplexBits<Bits> b) {
  const auto has_nan = [&](ComplexBits<Bits> z) {
    return encoding.key(z.real) == encoding.nan<Bits>() ||
           encoding.key(z.imag) == encoding.nan<Bits>();
  };
  if (has_nan(a) != has_nan(b)) return has_nan(b);
  const bool is_tie = encoding.key(a.real) == encoding.key(b.real);
  return is_tie ? precedes(encoding, a.imag, b.imag) : precedes(encoding, a.real, b.real);
}

/// It is in [0, length] even if the elements are not in order.
template <class Element>
TILERY_HOST_DEVICE long long place_of(const Search& search, Element value) {
  const auto* sorted = static_cast<const Element*>(search.sorted);
  const auto goes_after = [&](Element other) {
    return search.is_right != 0 ? !precedes(search.encoding, value, other)
                                : precedes(search.encoding, other, value);
  };
  long long first = 0;
  for (long long left = search.length; left > 1; left -= left / 2) {
    if (goes_after(sorted[first + left / 2])) first += left / 2;
  }
  return goes_after(sorted[first]) ? first + 1 : first;
}

}  // namespace tilery::order
