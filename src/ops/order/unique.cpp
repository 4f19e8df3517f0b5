#include "ops/build.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/indexing.h"
#include "tilery/scans.h"
#include "tilery/sorting.h"
#include "tilery/views.h"

namespace tilery {
namespace {

/// For positions that are known to be in range.
Tensor elements_at(const Tensor& vector, const Tensor& positions) {
  return ops::make_gather("unique", vector, positions.shape(), {positions});
}

/// The runs of equal elements in a sorted vector.
class Runs {
 public:
  explicit Runs(const Tensor& sorted) : sorted_(sorted) {
    eval(sorted_);
    const Tensor first = ones({sorted.size() > 0 ? 1 : 0}, {bool_, sorted.device()});
    is_start_ = concat({first, not_equal(sorted[Slice{1}], sorted[Slice{.stop = -1}])});
    starts_ = nonzero(is_start_)[0];
  }

  Tensor firsts_of(const Tensor& vector) const { return elements_at(vector, starts_); }
  Tensor values() const { return firsts_of(sorted_); }

  Tensor counts() const {
    const Tensor bounds = concat({starts_, full({1}, sorted_.size(), {int64, sorted_.device()})});
    return subtract(bounds[Slice{1}], starts_);
  }

  /// The run of each element of the tensor that `order` has sorted.
  Tensor inverse(const Tensor& order, const Shape& shape) const {
    return reshape(scatter(zeros_like(order), order, subtract(cumulative_sum(is_start_), 1), 0),
                   shape);
  }

 private:
  Tensor sorted_;
  Tensor is_start_;
  Tensor starts_;
};

}  // namespace

UniqueAllResult unique_all(const Tensor& x) {
  const Tensor flat = reshape(x, {x.size()});
  const Tensor order = argsort(flat);
  const Runs runs(elements_at(flat, order));
  return {runs.values(), runs.firsts_of(order), runs.inverse(order, x.shape()), runs.counts()};
}

UniqueCountsResult unique_counts(const Tensor& x) {
  const Runs runs(sort(reshape(x, {x.size()})));
  return {runs.values(), runs.counts()};
}

UniqueInverseResult unique_inverse(const Tensor& x) {
  const UniqueAllResult all = unique_all(x);
  return {all.values, all.inverse_indices};
}

Tensor unique_values(const Tensor& x) { return unique_counts(x).values; }

}  // namespace tilery
