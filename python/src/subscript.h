#pragma once

#include <array>
#include <forward_list>
#include <vector>

#include "objects.h"

namespace tilery::python {

/// What stands between the brackets.
class Subscript {
 public:
  explicit Subscript(nb::handle key);

  Picks picks() const { return {picks_.data(), count_}; }
  bool has_lookups() const { return !lookups_.empty(); }

 private:
  Pick pick_of(nb::handle entry);

  /// More cannot be right.
  std::array<Pick, 2 * max_rank + 1> picks_;
  std::size_t count_ = 0;
  std::forward_list<Array> lookups_;
};

void add_subscript_slots(std::vector<PyType_Slot>& slots);

}  // namespace tilery::python
