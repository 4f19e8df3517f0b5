#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ops/checks.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/substitution.h"

namespace tilery::ops {

/// Surrounds a function that is recorded to be differentiated, whose parameters `primal` knows.
class KnownValues : public CapturedChecks {
 public:
  explicit KnownValues(Substitution& primal) : primal_(primal) { ++count_; }
  ~KnownValues() override { --count_; }

  /// Whether any thread has one.
  static bool exist() { return count_ > 0; }

  void add_varying(const Tensor& parameter) { varying_.insert(graph::Handle::node(parameter)); }
  bool varies(const Tensor& x);
  /// Those that have values.
  void make_checks() override;
  graph::NodePtr with_values(const graph::NodePtr& node) override;

  bool has_read = false;

 private:
  Tensor value_of(const Tensor& x);
  /// Forgets the values that no later read can need, so that a long loop does not keep them all.
  void forget_unreachable();

  static inline constinit std::atomic<int> count_ = 0;

  Substitution& primal_;
  const Differentiating differentiating_{Differentiating::count() + 1};
  std::unordered_set<graph::NodePtr> varying_;
  /// The nodes that may yet be forgotten, and how often the definitions in `written_` name each.
  std::unordered_map<graph::NodePtr, long> readers_;
  std::vector<graph::DefinitionPtr> written_;
};

/// A function, recorded on parameters that stand for known values, so that it can be
/// differentiated. While it runs, it may read whatever has no derivative, such as a comparison.
struct Trace {
  Trace(const TensorFunction& function, const Tensors& values);

  /// Derivatives, with its values in place of what a user's rule has closed over.
  Tensors closed(Tensors derivatives) const;
  /// Makes the checks that the function has made. `results` are evaluated with them.
  void check(const Tensors& results);

  Tensors parameters;
  /// It knows what has been read.
  Substitution primal;
  Tensors results;
  std::vector<Check> checks;
};

}  // namespace tilery::ops
