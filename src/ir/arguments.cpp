#include "ir/arguments.h"

namespace tilery::ir {

int Arguments::add_number(std::int64_t number) {
  words_.push_back(static_cast<std::uint64_t>(number));
  return static_cast<int>(words_.size() - 1);
}

int Arguments::slot_in(std::map<int, int>& slots, int number) {
  const auto [entry, is_new] = slots.try_emplace(number);
  if (is_new) entry->second = add_number(0);
  return entry->second;
}

std::vector<std::uint64_t> Arguments::bind(std::span<std::byte* const> buffers,
                                           std::span<const std::uint64_t> scalars) const {
  auto words = words_;
  for (const auto& [buffer, slot] : buffer_slots_) {
    words[slot] = reinterpret_cast<std::uintptr_t>(buffers[buffer]);
  }
  for (const auto& [scalar, slot] : scalar_slots_) words[slot] = scalars[scalar];
  return words;
}

}  // namespace tilery::ir
