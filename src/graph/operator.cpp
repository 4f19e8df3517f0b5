#include "graph/operator.h"

#include "core/fail.h"
#include "scalar/program.h"

namespace tilery::graph {

scalar::Program Operator::item_program(std::span<const Type> /*items*/) const {
  fail<Error>("{}: it has no program for an item", name());
}

std::vector<Tensor> Operator::lower(plan::Lowering& /*lowering*/,
                                    const std::vector<Tensor>& /*operands*/) const {
  fail<Error>("{}: it has no kernels of its own", name());
}

}  // namespace tilery::graph
