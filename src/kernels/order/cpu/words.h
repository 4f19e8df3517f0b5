#pragma once

#include <cstdint>

namespace tilery::order {

/// Sorts `count` neighbouring rows of signed integers in place, each with about `threads` threads.
/// `Word` is `std::int32_t` or `long long`.
template <class Word>
void sort_words(Word* words, std::int64_t count, std::int64_t length, int threads);

}  // namespace tilery::order
