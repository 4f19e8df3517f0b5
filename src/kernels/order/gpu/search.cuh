#pragma once

#include "kernels/order/portable/search.h"
#include "tilery/kernel/group.h"

namespace tilery::order {

template <class Element>
TILERY_DEVICE void search_each(const Search& search) {
  const kernel::WorkGroup block;
  const long long threads = 1LL * kernel::work_group_count() * block.size();
  for (long long i = 1LL * kernel::work_group_index() * block.size() + block.rank();
       i < search.count; i += threads) {
    search.places[i] = place_of(search, static_cast<const Element*>(search.values)[i]);
  }
}

}  // namespace tilery::order
