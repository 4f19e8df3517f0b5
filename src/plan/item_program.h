#pragma once

#include <memory>
#include <vector>

#include "graph/function.h"

// What the planner knows of a call that is a scalar program of the items of its batch.
namespace tilery::plan {

struct ItemProgram {
  scalar::Program program;
  /// For one item, in additions.
  double cost = 0;
  /// Where the parts of each result begin among the program's outputs.
  std::vector<std::size_t> first_outputs{};
};

/// It is traced once for each operator and types of items.
std::shared_ptr<const ItemProgram> item_program_of(const graph::Function& function, int call);

int batch_rank_of(const graph::Function& function, int call);

/// The entries of those that `function` has.
std::vector<int> results_of(const graph::Function& function, int call);

}  // namespace tilery::plan
