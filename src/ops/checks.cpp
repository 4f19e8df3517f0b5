#include "ops/checks.h"

#include <algorithm>
#include <numeric>

#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "ops/build.h"
#include "scalar/reports.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"

namespace tilery::ops {
namespace {

constexpr std::int64_t max_glanced = 64;

/// Whether to put a check off would take longer than to make it.
bool is_cheap_check(const Tensor& failed) {
  return failed.size() <= max_glanced && !exec::backend_of(failed.device()).is_queued();
}

}  // namespace

bool is_traced(const Tensor& x) {
  return graph::Handle::node(x)->peek([](const graph::Definition& own) { return own.is_traced; });
}

exec::Report Check::report() const {
  const Tensor ordered = astype(astype(witness, int64), uint64) ^ exec::Report::sign_bit;
  // The greatest witness would read as none.
  const Tensor given = minimum(ordered, exec::Report::clean - 1);
  // A streamed reduction is not cut into tiles, so it must not take in what its flags come from.
  const Tensor flags = exec::Scope::current(failed.device()) ? materialize(failed) : failed;
  const Tensor reports = where(flags, given, exec::Report::clean);
  std::vector<int> axes(reports.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  return {graph::Handle::take(make_reduction(scalar::least_report(), reports, axes, false)), raise};
}

bool checks_wait() {
  return exec::Capturing::current() != nullptr ||
         (may_postpone_checks != nullptr && may_postpone_checks());
}

bool passes_at_a_glance(const Tensor& failed, const Tensor& result) {
  if (exec::Capturing::current() != nullptr || !is_cheap_check(failed)) return false;
  exec::evaluate(std::array{graph::Handle::node(result), graph::Handle::node(failed)});
  return std::ranges::count(failed.to_vector<bool>(), true) == 0;
}

void check(const Tensor& failed, const Tensor& witness, exec::Raise raise,
           const std::vector<Tensor>& results) {
  if (failed.size() == 0) return;
  Check made{failed, witness, std::move(raise)};
  if (exec::Capturing* capturing = exec::Capturing::current()) {
    static_cast<CapturedChecks*>(capturing)->checks.push_back(std::move(made));
    if (may_postpone_checks != nullptr && !may_postpone_checks()) {
      exec::Capturing::make_known_checks();
    }
    return;
  }
  graph::Nodes nodes;
  for (const Tensor& result : results) nodes.push_back(graph::Handle::node(result));
  if (!is_cheap_check(failed) && checks_wait()) return exec::postpone(made.report(), nodes);
  exec::examine(std::array{made.report()}, nodes);
}

std::vector<Tensor> with_checks(std::vector<Tensor> tensors, std::span<const Check> checks) {
  for (const Check& check : checks) tensors.insert(tensors.end(), {check.failed, check.witness});
  return tensors;
}

}  // namespace tilery::ops
