#pragma once

#include <optional>
#include <vector>

#include "tilery/reducer.h"
#include "tilery/tensor.h"

// Running reductions along one axis. The bits are the same for any number of threads, and halves
// accumulate in float32.
namespace tilery {

struct ScanOptions {
  /// Without one, the flattened tensor is scanned.
  std::optional<int> axis{};
  /// Each result leaves out its own element, so the first is the identity.
  bool exclusive = false;
  /// The identity comes first, and the axis grows by one. Not together with `exclusive`.
  bool include_initial = false;
};

struct CumulativeOptions {
  std::optional<int> axis{};
  bool exclusive = false;
  bool include_initial = false;
  /// As for `sum`.
  std::optional<DType> dtype{};
};

TILERY_API Tensor cumulative_sum(const Tensor& x, const CumulativeOptions& options = {});
TILERY_API Tensor cumulative_prod(const Tensor& x, const CumulativeOptions& options = {});

/// NaN wins from its place on. The identity is the dtype's highest or lowest value, or an infinity.
TILERY_API Tensor cumulative_min(const Tensor& x, const ScanOptions& options = {});
TILERY_API Tensor cumulative_max(const Tensor& x, const ScanOptions& options = {});

/// What `reduce` gives for every prefix of the axis. `merge` gets the earlier state first and need
/// not be commutative, so linear recurrences are scans.
TILERY_API std::vector<Tensor> scan(const std::vector<Tensor>& inputs, const Reducer& reducer,
                                    const ScanOptions& options = {});
TILERY_API std::vector<Tensor> scan(const Tensor& x, const Reducer& reducer,
                                    const ScanOptions& options = {});

}  // namespace tilery
