#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/order/cpu/loops.h"
#include "kernels/order/portable/keys.h"

namespace tilery::order {

/// How many keys there are. `Bits` has 1 or 2 bytes.
template <class Bits>
inline constexpr std::int64_t bin_count = std::int64_t{1} << (8 * sizeof(Bits));

/// A stable counting sort of one row, which calls `put(place, position)` for each element.
template <class Bits, class Put>
void sort_by_counting(const Bits* row, std::int64_t length, Encoding encoding, int threads,
                      Put put) {
  constexpr std::int64_t bins = bin_count<Bits>;
  // Pieces that are long beside their counts, but short enough to interrupt.
  const std::int64_t piece =
      std::clamp<std::int64_t>(kernel::tile_count(length, threads), 4 * bins, 1 << 24);
  std::vector<std::int64_t> places(kernel::tile_count(length, piece) * bins);
  const auto for_each_place = [&](auto visit) {
    for_pieces(length, piece, [&](std::int64_t first, std::int64_t last) {
      std::int64_t* const of_key = places.data() + first / piece * bins + bins / 2;
      // Stores of bytes could otherwise change these, for all that the compiler knows.
      const auto own_visit = visit;
      const Encoding own_encoding = encoding;
      const Bits* const elements = row;
      for (auto i = first; i < last; ++i) own_visit(of_key[own_encoding.key(elements[i])]++, i);
    });
  };
  for_each_place([](std::int64_t, std::int64_t) {});
  std::int64_t next = 0;
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    for (auto i = bin; i < std::ssize(places); i += bins) next += std::exchange(places[i], next);
  }
  for_each_place(put);
}

}  // namespace tilery::order
