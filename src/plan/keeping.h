#pragma once

#include <span>
#include <utility>
#include <vector>

#include "graph/function.h"
#include "schedule/schedule.h"

namespace tilery::plan {

/// Which values to store that a function computes on the way, because others will ask for them.
class Keeping {
 public:
  /// A handle may never be read again, so at first it counts for a part of a use.
  static constexpr double doubtful_use = 1.0 / 3;

  /// What is held outside `function` is expected to be used `uses` more times, unless it is
  /// `consumed`.
  Keeping(const graph::Function& function, double uses, const schedule::Tuning& tuning,
          std::span<const graph::Node* const> consumed = {});

  /// None is a result of the function.
  const std::vector<graph::NodePtr>& kept() const { return kept_; }

  /// Notes what the others cost this time. Like one who buys skis when the rent has added up to
  /// their price, a later evaluation then keeps them.
  void charge() const;

 private:
  std::vector<graph::NodePtr> kept_;
  SmallVector<std::pair<const graph::Definition*, double>, 4> rents_;
};

}  // namespace tilery::plan
