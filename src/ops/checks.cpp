#include "ops/checks.h"

#include <numeric>

#include "exec/devices.h"
#include "ops/build.h"
#include "scalar/reports.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"

namespace tilery::ops {

bool is_traced(const Tensor& x) {
  return graph::Handle::node(x)->peek([](const graph::Definition& own) { return own.is_traced; });
}

exec::Report Check::report() const {
  const Tensor ordered = astype(astype(witness, int64), uint64) ^ exec::Report::sign_bit;
  // The greatest witness would read as none.
  const Tensor given = minimum(ordered, exec::Report::clean - 1);
  const Tensor reports = where(failed, given, exec::Report::clean);
  std::vector<int> axes(reports.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  return {graph::Handle::take(make_reduction(scalar::least_report(), reports, axes, false)), raise};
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
  // The question would take longer than the answer.
  const bool is_cheap = failed.size() <= 64 && !exec::backend_of(failed.device()).is_queued();
  if (!is_cheap && checks_wait()) return exec::postpone(made.report(), nodes);
  exec::examine(std::array{made.report()}, nodes);
}

}  // namespace tilery::ops
