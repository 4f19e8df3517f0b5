#include <algorithm>
#include <array>

#include "kernels/order/cpu/loops.h"
#include "kernels/order/kernels.h"
#include "runtime/host_memory.h"

namespace tilery::order {
namespace {

constexpr std::int64_t search_batch = 256;
constexpr std::int64_t searches_in_task = 8 * search_batch;

/// Searches for a batch of values in step, so that their loads overlap, and only between the places
/// of the least and the greatest, which are close if the values are in order.
template <class Bits, class KeyAt>
void search_in_step(const Search& search, std::int64_t first, std::int64_t count, KeyAt key_at) {
  const Bits* const values = static_cast<const Bits*>(search.values) + first;
  const Encoding encoding = search.encoding;
  const auto step = static_cast<Bits>(search.is_right);
  std::array<Bits, search_batch> keys;
  Bits least = highest<Bits>;
  Bits most = ~highest<Bits>;
  for (std::int64_t i = 0; i < count; ++i) {
    const Bits key = encoding.key(values[i]);
    least = std::min(least, key);
    most = std::max(most, key);
    // To go after the equals of a key is to go before those of the next.
    keys[i] = key == highest<Bits> ? key : static_cast<Bits>(key + step);
  }
  const long long lowest = std::min(place_of(search, encoding.element(least)), search.length - 1);
  const long long span = place_of(search, encoding.element(most)) - lowest;

  std::array<long long, search_batch> places;
  std::fill_n(places.begin(), count, lowest);
  const auto advance = [&](long long probe, long long distance) {
    for (std::int64_t i = 0; i < count; ++i) {
      places[i] += -static_cast<long long>(key_at(places[i] + probe) < keys[i]) & distance;
    }
  };
  for (long long left = span; left > 1; left -= left / 2) advance(left / 2, left / 2);
  advance(0, 1);
  for (std::int64_t i = 0; i < count; ++i) {
    const bool is_last = step != 0 && encoding.key(values[i]) == highest<Bits>;
    search.places[first + i] = is_last ? search.length : places[i];
  }
}

template <class Bits, class KeyAt>
void search_in_batches(const Search& search, KeyAt key_at) {
  for_pieces(search.count, searches_in_task, [&](std::int64_t first, std::int64_t last) {
    for (; first < last; first += search_batch) {
      search_in_step<Bits>(search, first, std::min(search_batch, last - first), key_at);
    }
  });
}

template <class Bits>
void search_reals(const Search& search) {
  const auto* const sorted = static_cast<const Bits*>(search.sorted);
  const Encoding encoding = search.encoding;
  const Bits* keys = sorted;
  runtime::BufferPtr memory;
  if (encoding.infinity != 0 || encoding.flip != 0) {
    // Making all keys beforehand pays only if each is probed about once.
    if (search.count < search.length / 16) {
      return search_in_batches<Bits>(search, [=](long long i) { return encoding.key(sorted[i]); });
    }
    memory = runtime::allocate_host(search.length * std::int64_t{sizeof(Bits)});
    auto* const made = reinterpret_cast<Bits*>(memory->data);
    for_pieces(search.length, task_elements, [&](std::int64_t first, std::int64_t last) {
      vectorised([&] { make_keys(sorted + first, made + first, last - first, encoding); });
    });
    keys = made;
  }
  search_in_batches<Bits>(search, [=](long long i) { return keys[i]; });
}

template <class Bits>
void search_complex(const Search& search) {
  const auto* const values = static_cast<const ComplexBits<Bits>*>(search.values);
  for_pieces(search.count, searches_in_task, [&](std::int64_t first, std::int64_t last) {
    for (auto i = first; i < last; ++i) search.places[i] = place_of(search, values[i]);
  });
}

}  // namespace

void search_on_cpu(const Search& search, DType dtype) {
  if (dtype == complex64) return search_complex<std::int32_t>(search);
  if (dtype == complex128) return search_complex<long long>(search);
  with_bits(itemsize(dtype), [&]<class Bits>(Bits /*zero*/) { search_reals<Bits>(search); });
}

}  // namespace tilery::order
