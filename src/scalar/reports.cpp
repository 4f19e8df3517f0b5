#include "scalar/reports.h"

#include "core/interned.h"
#include "scalar/reducers.h"

namespace tilery::scalar {

const Reducer& least_report() {
  static constinit Interned<Reducer> interned;
  return interned.get([] {
    Reducer least = reducer(Reduction::min, uint64, INT64_MAX);
    least.name = "report";
    return least;
  });
}

}  // namespace tilery::scalar
