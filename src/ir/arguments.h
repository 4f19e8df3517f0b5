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

  /// Notes the place of a report, in words of 64 bits from the start of a buffer.
  void add_report(int buffer, Integer offset) { reports_.emplace_back(buffer, offset); }

  std::size_t size() const { return words_.size(); }

  /// The words for one launch.
  Words bind(std::span<std::byte* const> buffers, std::span<const std::uint64_t> scalars) const;
  /// Calls `reset` with the place of each report.
  void for_each_report(std::span<std::byte* const> buffers, std::span<const std::uint64_t> scalars,
                       const auto& reset) const {
    for (const auto& [buffer, offset] : reports_) {
      reset(buffers[buffer] + offset.in(scalars)*std::int64_t{sizeof(std::uint64_t)});
    }
  }

 private:
  /// Each number with its slot.
  using Slots = std::vector<std::pair<int, int>>;

  int slot_in(Slots& slots, int number);

  std::vector<std::uint64_t> words_;
  Slots buffer_slots_;
  Slots scalar_slots_;
  /// Of the numbers that follow the lengths, by their place among the scalars.
  Slots tracked_slots_;
  std::vector<std::pair<int, Integer>> reports_;
};

}  // namespace tilery::ir
