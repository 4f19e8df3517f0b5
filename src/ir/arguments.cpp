#include "ir/arguments.h"

#include <algorithm>

namespace tilery::ir {

int Arguments::add_number(Integer number) {
  const auto slot = static_cast<int>(words_.size());
  const tracking::Operand operand = number.operand();
  words_.push_back(static_cast<std::uint64_t>(operand.bits));
  if (operand.varies()) tracked_slots_.emplace_back(operand.place, slot);
  return slot;
}

int Arguments::slot_in(Slots& slots, int number) {
  const auto known = std::ranges::find(slots, number, &Slots::value_type::first);
  return known != slots.end() ? known->second : slots.emplace_back(number, add_number(0)).second;
}

Arguments::Words Arguments::bind(std::span<std::byte* const> buffers,
                                 std::span<const std::uint64_t> scalars) const {
  Words words(words_);
  for (const auto& [buffer, slot] : buffer_slots_) {
    words[slot] = reinterpret_cast<std::uintptr_t>(buffers[buffer]);
  }
  for (const auto& [scalar, slot] : scalar_slots_) words[slot] = scalars[scalar];
  for (const auto& [place, slot] : tracked_slots_) words[slot] = scalars[place];
  return words;
}

}  // namespace tilery::ir
