#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <mutex>
#include <vector>

#include "kernels/order/cpu/loops.h"
#include "kernels/order/cpu/words.h"
#include "kernels/order/portable/keys.h"

namespace tilery::order {

/// Finds the positions that sort rows by sorting words that hold a key above a position, which
/// also makes it stable. Of a key that does not fit they hold the top, and ties are sorted anew.
template <class Bits>
class PositionSorter {
 public:
  PositionSorter(std::int64_t length, Encoding encoding)
      : length_(length),
        encoding_(encoding),
        position_bits_(static_cast<int>(std::bit_width<std::uint64_t>(length))) {}

  void sort(const Bits* input, long long* words, std::int64_t count, int threads) const {
    const std::int64_t size = count * length_;
    const Packing packing = packing_for(range_of(input, size));
    for_pieces(size, task_elements, [&](std::int64_t first, std::int64_t last) {
      vectorised([&] { pack_all(packing, input, words, first, last); });
    });
    sort_words(words, count, length_, threads);
    for (std::int64_t row = 0; packing.dropped_bits > 0 && row < size; row += length_) {
      break_ties(input + row, words + row, length_, threads);
    }
    for_pieces(size, task_elements, [&](std::int64_t first, std::int64_t last) {
      std::for_each(words + first, words + last,
                    [mask = position_mask()](long long& word) { word &= mask; });
    });
  }

 private:
  struct Range {
    Bits least = highest<Bits>;
    Bits most = ~highest<Bits>;

    void add(Bits key) {
      least = std::min(least, key);
      most = std::max(most, key);
    }
  };
  struct Packing {
    std::uint64_t least;
    int dropped_bits;
  };

  long long position_mask() const { return (1LL << position_bits_) - 1; }

  Range range_of(const Bits* input, std::int64_t size) const {
    if (8 * static_cast<int>(sizeof(Bits)) + position_bits_ < 64) {
      return {~highest<Bits>, highest<Bits>};
    }
    Range whole;
    std::mutex mutex;
    for_pieces(size, task_elements, [&](std::int64_t first, std::int64_t last) {
      vectorised([&] {
        Range range;
        for (auto i = first; i < last; ++i) range.add(encoding_.key(input[i]));
        const std::lock_guard lock(mutex);
        whole.add(range.least);
        whole.add(range.most);
      });
    });
    return whole;
  }

  Packing packing_for(Range range) const {
    const auto least = static_cast<std::uint64_t>(range.least);
    const auto key_bits = std::bit_width(static_cast<std::uint64_t>(range.most) - least);
    return {least, std::max(static_cast<int>(key_bits) + position_bits_ - 63, 0)};
  }

  long long pack(Packing packing, const Bits* row, long long position) const {
    const auto key = static_cast<std::uint64_t>(encoding_.key(row[position])) - packing.least;
    return static_cast<long long>(key >> packing.dropped_bits << position_bits_) | position;
  }

  void pack_all(Packing packing, const Bits* input, long long* words, std::int64_t first,
                std::int64_t last) const {
    // Unlike `this`, a copy is not changed by the stores for all that the compiler knows.
    const PositionSorter self = *this;
    for (std::int64_t row = first - first % length_; row < last; row += self.length_) {
      const std::int64_t end = std::min(self.length_, last - row);
      for (auto i = std::max<std::int64_t>(first - row, 0); i < end; ++i) {
        words[row + i] = self.pack(packing, input + row, i);
      }
    }
  }

  /// Sorts each run of the ascending `words` that agree above their positions.
  void break_ties(const Bits* row, long long* words, std::int64_t size, int threads) const {
    const long long mask = position_mask();
    const auto break_between = [&](long long* first, long long* last) {
      const auto ties = [mask](long long a, long long b) { return (a ^ b) <= mask; };
      while ((first = std::adjacent_find(first, last, ties)) != last) {
        auto* const end = std::find_if_not(first, last, [&](auto b) { return ties(*first, b); });
        sort_run(row, first, end - first);
        first = end;
      }
    };
    if (threads == 1) return break_between(words, words + size);
    std::vector<long long*> borders{words};
    while (words + size - borders.back() > task_elements) {
      auto* const wanted = borders.back() + task_elements;
      borders.push_back(std::upper_bound(wanted, words + size, *wanted | mask));
    }
    borders.push_back(words + size);
    runtime::parallel_for(std::ssize(borders) - 1,
                          [&](std::int64_t i) { break_between(borders[i], borders[i + 1]); });
  }

  void sort_run(const Bits* row, long long* words, std::int64_t size) const {
    const long long mask = position_mask();
    Range range;
    for (std::int64_t i = 0; i < size; ++i) range.add(encoding_.key(row[words[i] & mask]));
    if (range.least == range.most) return;
    const Packing packing = packing_for(range);
    for (std::int64_t i = 0; i < size; ++i) words[i] = pack(packing, row, words[i] & mask);
    sort_words(words, 1, size, 1);
    if (packing.dropped_bits > 0) break_ties(row, words, size, 1);
  }

  std::int64_t length_;
  Encoding encoding_;
  int position_bits_;
};

}  // namespace tilery::order
