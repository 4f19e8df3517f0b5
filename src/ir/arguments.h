#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/small_vector.h"
#include "core/tracked.h"

namespace tilery::ir {

/// All that generated code gets at run time, as 64-bit words. The code names only slots, so it
/// serves every problem of the same structure.
class Arguments {
 public:
  using Words = SmallVector<std::uint64_t, 32>;

  // Each gives a slot. Buffers and scalars keep theirs when asked for again.
  int add_number(Integer number);
  int add_buffer(int buffer) { return slot_in(buffer_slots_, buffer); }
  int add_scalar(int scalar) { return slot_in(scalar_slots_, scalar); }

  std::size_t size() const { return words_.size(); }

  /// The words for one launch.
  Words bind(std::span<std::byte* const> buffers, std::span<const std::uint64_t> scalars) const;

 private:
  /// Each number with its slot.
  using Slots = std::vector<std::pair<int, int>>;

  int slot_in(Slots& slots, int number);

  std::vector<std::uint64_t> words_;
  Slots buffer_slots_;
  Slots scalar_slots_;
  /// Of the numbers that follow the lengths, by their place among the scalars.
  Slots tracked_slots_;
};

}  // namespace tilery::ir
