#include "api/table.h"

namespace tilery::api {

const Table& table() {
  // Never destroyed, since a daemon thread may call a function while the process exits.
  static const Table* const all = [] {
    auto* table = new Table;
    for (const auto add :
         {add_creation, add_elementwise, add_reductions, add_sorting, add_views, add_indexing,
          add_products, add_fft, add_random, add_linalg, add_packed}) {
      add(*table);
    }
    return table;
  }();
  return *all;
}

}  // namespace tilery::api
