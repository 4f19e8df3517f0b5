#include "ops/checks.h"

#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {

exec::Report Check::report() const {
  const Tensor ordered = astype(astype(witness, int64), uint64) ^ exec::Report::sign_bit;
  // The greatest witness would read as none.
  const Tensor given = minimum(ordered, exec::Report::clean - 1);
  return {graph::Handle::take(min(where(failed, given, exec::Report::clean))), raise};
}

bool checks_wait() {
  return exec::Capturing::current() != nullptr ||
         (may_postpone_checks != nullptr && may_postpone_checks());
}

void check(const Tensor& failed, const Tensor& witness, exec::Raise raise,
           const std::vector<Tensor>& results) {
  if (failed.size() == 0) return;
  Check made{failed, witness, std::move(raise)};
  if (exec::Capturing* capturing = exec::Capturing::current()) {
    return static_cast<CapturedChecks*>(capturing)->checks.push_back(std::move(made));
  }
  graph::Nodes nodes;
  for (const Tensor& result : results) nodes.push_back(graph::Handle::node(result));
  if (checks_wait()) return exec::postpone(made.report(), nodes);
  exec::examine(std::array{made.report()}, nodes);
}

}  // namespace tilery::ops
