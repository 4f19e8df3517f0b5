#include <algorithm>
#include <atomic>
#include <bit>
#include <type_traits>
#include <vector>

#include "kernels/order/cpu/counting.h"
#include "kernels/order/cpu/loops.h"
#include "kernels/order/cpu/positions.h"
#include "kernels/order/cpu/words.h"
#include "kernels/order/kernels.h"
#include "tilery/evaluation.h"

namespace tilery::order {
namespace {

/// Keys do not tell zeros or NaNs apart, so this copies those of `input` over their stand-ins.
template <class Bits>
void restore_zeros_and_nans(const Bits* input, Bits* sorted, std::int64_t length,
                            Encoding encoding) {
  const auto first_like = [&](Bits element) {
    return std::partition_point(sorted, sorted + length,
                                [&](Bits other) { return precedes(encoding, other, element); });
  };
  Bits* zeros = first_like(0);
  Bits* nans = first_like(encoding.nan<Bits>());
  for (std::int64_t i = 0; i < length; ++i) {
    const Bits magnitude = input[i] & highest<Bits>;
    if (magnitude == 0) *zeros++ = input[i];
    if (magnitude > encoding.infinity) *nans++ = input[i];
  }
}

template <class Bits>
void sort_elements(const Bits* input, Bits* sorted, std::int64_t count, std::int64_t length,
                   Encoding encoding, int threads) {
  using Word = std::conditional_t<sizeof(Bits) == 8, Bits, std::int32_t>;
  const std::int64_t size = count * length;
  // Long rows of narrow elements do not come here.
  std::vector<Word> widened(std::is_same_v<Word, Bits> ? 0 : size);
  Word* const words = widened.empty() ? reinterpret_cast<Word*>(sorted) : widened.data();

  std::atomic<bool> is_lossy = false;
  for_pieces(size, task_elements, [&](std::int64_t first, std::int64_t last) {
    vectorised([&] {
      if (!make_keys(input + first, words + first, last - first, encoding)) is_lossy = true;
    });
  });
  sort_words(words, count, length, threads);
  for_pieces(size, task_elements, [&](std::int64_t first, std::int64_t last) {
    vectorised([&] {
      std::transform(words + first, words + last, sorted + first,
                     [encoding](Word word) { return encoding.element(static_cast<Bits>(word)); });
    });
  });
  for (std::int64_t row = 0; is_lossy && row < size; row += length) {
    restore_zeros_and_nans(input + row, sorted + row, length, encoding);
  }
}

template <class Bits>
void count_row(const Rows& rows, std::int64_t row, int threads) {
  const std::int64_t offset = row * rows.length;
  const Bits* const input = static_cast<const Bits*>(rows.input) + offset;
  if (rows.positions != nullptr) {
    long long* const positions = rows.positions + offset;
    return sort_by_counting(input, rows.length, rows.encoding, threads,
                            [=](std::int64_t place, std::int64_t i) { positions[place] = i; });
  }
  Bits* const sorted = static_cast<Bits*>(rows.sorted) + offset;
  sort_by_counting(input, rows.length, rows.encoding, threads,
                   [=](std::int64_t place, std::int64_t i) { sorted[place] = input[i]; });
}

template <class Bits>
void sort_rows(const Rows& rows, std::int64_t first, std::int64_t last, int threads) {
  if constexpr (sizeof(Bits) <= 2) {
    if (rows.length >= bin_count<Bits> / 2) {
      for (auto row = first; row < last; ++row) count_row<Bits>(rows, row, threads);
      return;
    }
  }
  const std::int64_t offset = first * rows.length;
  const Bits* const input = static_cast<const Bits*>(rows.input) + offset;
  if (rows.positions != nullptr) {
    PositionSorter<Bits>(rows.length, rows.encoding)
        .sort(input, rows.positions + offset, last - first, threads);
  } else {
    sort_elements(input, static_cast<Bits*>(rows.sorted) + offset, last - first, rows.length,
                  rows.encoding, threads);
  }
}

}  // namespace

void sort_on_cpu(const Rows& rows, int element_bytes) {
  with_bits(element_bytes, [&]<class Bits>(Bits /*zero*/) {
    const auto threads =
        static_cast<int>(std::min<std::int64_t>(thread_count(), rows.length / task_elements));
    // Sharing a row costs about a third more work, and sharing out whole rows leaves threads idle.
    const std::int64_t rounds = kernel::tile_count<std::int64_t>(rows.count, thread_count());
    if (4 * rows.count < 3 * rounds * threads) {
      for (std::int64_t row = 0; row < rows.count; ++row) {
        sort_rows<Bits>(rows, row, row + 1, threads);
      }
      return;
    }
    // A power of two fills the lanes of the networks.
    const auto rows_each =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(task_elements / rows.length | 1));
    for_pieces(rows.count, rows_each, [&](std::int64_t first, std::int64_t last) {
      sort_rows<Bits>(rows, first, last, 1);
    });
  });
}

}  // namespace tilery::order
