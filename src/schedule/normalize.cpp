#include "schedule/normalize.h"

#include <algorithm>
#include <set>

#include "ir/rewrite.h"
#include "schedule/layout.h"

namespace tilery::schedule {
namespace {

using index::Atom;
using index::Expr;

constexpr std::int64_t max_tiny_reduction = 27;
/// An inner reduction that is spelled out keeps its operands in registers through the outer one.
constexpr std::int64_t max_tiny_inner_reduction = 64;
constexpr std::int64_t max_unrolled_cost = 1500;
constexpr std::int64_t min_long_footprint = 256;
constexpr std::int64_t max_step_span = 64;

/// Calls `visit` on `expr` and on each sum inside it.
template <class Visit>
void for_each_sum(const Expr& expr, const Visit& visit) {
  visit(expr);
  for (const auto& term : expr.terms()) {
    if (term.atom->kind != Atom::Kind::variable) for_each_sum(term.atom->operand, visit);
  }
}

struct Divisions {
  int count = 0;
  /// Splitting this variable by this factor might remove one.
  std::set<std::pair<Var, Integer>> remedies;
};

Divisions find_divisions(const Kernel& kernel) {
  Divisions found;
  const auto visit = [&](const Expr& sum) {
    for (const auto& [unused, atom] : sum.terms()) {
      if (atom->kind != Atom::Kind::floor_div && atom->kind != Atom::Kind::mod) continue;
      ++found.count;
      for (const auto& [coefficient, inner] : atom->operand.terms()) {
        if (inner->kind != Atom::Kind::variable || atom->bound % coefficient != 0) continue;
        const auto factor = atom->bound / absolute(coefficient);
        const auto extent = kernel.extents[inner->var];
        if (factor < extent && extent % factor == 0) found.remedies.emplace(inner->var, factor);
      }
    }
  };
  for (const Expr* expr : kernel.expressions()) for_each_sum(*expr, visit);
  return found;
}

bool split_at_a_division(Kernel& kernel) {
  const Divisions before = find_divisions(kernel);
  for (const auto& [var, factor] : before.remedies) {
    Kernel candidate = ir::split(kernel, var, factor);
    if (find_divisions(candidate).count < before.count) {
      kernel = std::move(candidate);
      return true;
    }
  }
  return false;
}

void order_reduced_loops(Kernel& kernel) {
  for (ir::Reduction& reduction : kernel.reductions) {
    const ir::VarSet own = index::set_of(reduction.loops);
    const ir::Access* largest = nullptr;
    for (const ir::Value& value : kernel.values) {
      if (value.kind == ir::Value::Kind::load && (value.variables & own).any() &&
          (largest == nullptr || footprint(kernel, value.access) > footprint(kernel, *largest))) {
        largest = &value.access;
      }
    }
    if (largest == nullptr) continue;
    std::ranges::stable_sort(reduction.loops, std::greater(), [&](Var var) {
      const auto step = absolute(stride(kernel, *largest, var));
      return step == 0 ? Integer(INT64_MAX) : step;
    });
  }
}

Integer coefficient_of(const Expr& sum, Var var) {
  for (const auto& [coefficient, atom] : sum.terms()) {
    if (atom->kind == Atom::Kind::variable && atom->var == var) return coefficient;
  }
  return 0;
}

/// Whether the two appear only as `outer * extent(inner) + inner`.
bool can_merge(const Kernel& kernel, Var outer, Var inner) {
  bool in_step = true;
  const auto extent = kernel.extents[inner];
  for (const Expr* expr : kernel.expressions()) {
    for_each_sum(*expr, [&](const Expr& sum) {
      const auto step = coefficient_of(sum, outer);
      in_step = in_step && step / extent == coefficient_of(sum, inner) && step % extent == 0;
    });
  }
  return in_step;
}

bool merge_a_run(Kernel& kernel) {
  for (const auto& loops : kernel.loop_lists()) {
    const auto merges = [&](Var outer, Var inner) { return can_merge(kernel, outer, inner); };
    const auto first = std::ranges::adjacent_find(loops, merges);
    if (first == loops.end()) continue;
    auto last = first + 1;
    while (last + 1 != loops.end() && merges(*last, *(last + 1))) ++last;
    kernel = ir::flatten(kernel, {first, last + 1});
    return true;
  }
  return false;
}

bool can_unroll_whole(const Kernel& kernel, Var var) {
  return can_unroll(kernel, var, kernel.extents[var]);
}

std::optional<Var> tiny_reduced_loop(const Kernel& kernel) {
  for (const ir::Reduction& reduction : kernel.reductions) {
    const bool inner = !index::is_subset(reduction.variables, index::set_of(kernel.loops));
    if (kernel.points(reduction.loops) <= (inner ? max_tiny_inner_reduction : max_tiny_reduction) &&
        can_unroll_whole(kernel, reduction.loops.back())) {
      return reduction.loops.back();
    }
  }
  return std::nullopt;
}

/// A tiny loop along which a large operand lies in memory.
std::optional<Var> tiny_fastest_loop(const Kernel& kernel, std::int64_t max_extent,
                                     int min_inner_bytes) {
  const auto check = [&](const ir::Access& access, ir::Type type) -> std::optional<Var> {
    const auto var = fastest_variable(kernel, access);
    if (!var) return std::nullopt;
    const auto extent = kernel.extents[*var];
    const bool fills_lanes = !kernel.loops.empty() && *var == kernel.loops.back() &&
                             extent * size_of(type) >= min_inner_bytes;
    // Steps of a long reduction that each read this far would leave few for the lanes to share.
    const bool is_wide_step = !index::set_of(kernel.loops)[*var] &&
                              absolute(stride(kernel, access, *var)) * extent > max_step_span;
    const bool wanted = extent <= max_extent && !fills_lanes && !is_wide_step &&
                        footprint(kernel, access) / extent >= min_long_footprint;
    return wanted && can_unroll_whole(kernel, *var) ? var : std::nullopt;
  };
  for (const ir::Value& value : kernel.values) {
    if (value.kind != ir::Value::Kind::load) continue;
    if (const auto var = check(value.access, value.type)) return var;
  }
  for (const ir::Store& store : kernel.stores) {
    // How the few results of a long reduction lie does not matter.
    if (footprint(kernel, store.access) < work(kernel) / max_tiny_inner_reduction) continue;
    if (const auto var = check(store.access, kernel.values[store.value].type)) return var;
  }
  return std::nullopt;
}

/// Whether the reductions of a row were spelled out, but what follows along it was too long for
/// that.
bool leaves_rows_to_one_lane(const Kernel& before, const Kernel& after) {
  constexpr std::int64_t min_lanes = 8;
  if (before.reductions.empty() || before.loops.empty() || !after.reductions.empty()) return false;
  const Var column = before.loops.back();
  return !after.loops.empty() && after.loops.back() == column &&
         std::ranges::all_of(before.reductions, [&](const ir::Reduction& reduction) {
           return !reduction.variables[column] && before.points(reduction.loops) >= min_lanes &&
                  before.points(reduction.loops) == before.extents[column];
         });
}

}  // namespace

Kernel normalize(Kernel kernel) {
  while (split_at_a_division(kernel)) {
  }
  order_reduced_loops(kernel);
  while (merge_a_run(kernel)) {
  }
  return kernel;
}

bool can_unroll(const Kernel& kernel, Var var, Integer factor) {
  constexpr int access_cost = 3;
  constexpr int call_cost = 16;
  constexpr std::int64_t swept_element_cost = 16;
  Integer cost = std::ssize(kernel.stores) * access_cost * factor;
  for (const ir::Value& value : kernel.values) {
    const bool calls = value.kind == ir::Value::Kind::apply && is_library_call(value.primitive);
    const int each = value.reads_memory() ? access_cost : kernel.code_size(value);
    cost += (calls ? call_cost : each) * (value.variables[var] ? factor : Integer(1));
  }
  for (const ir::Reduction& reduction : kernel.reductions) {
    const bool copied = reduction.variables[var] || index::set_of(reduction.loops)[var];
    auto each = std::ssize(reduction.reducer->merge.code);
    // Copies of single elements are swept. Chains of such a reducer's merges compile slowly.
    if (!reduction.reducer->sweeps.empty() && !reduction.variables[var])
      each = kernel.is_swept(reduction) ? swept_element_cost : 2 * each;
    cost += each * (copied ? factor : Integer(1));
  }
  return cost <= max_unrolled_cost;
}

Kernel unroll_tiny_loops(Kernel kernel, int min_inner_bytes) {
  if (!is_worth_tuning(kernel)) return kernel;
  // What follows a reduction is computed once for a row only if the row is spelled out too.
  const bool reduces = !kernel.reductions.empty();
  if (reduces) min_inner_bytes = INT32_MAX;
  Kernel unrolled = kernel;
  while (true) {
    const auto most = reduces && unrolled.reductions.empty() ? max_tiny_reduction : max_tiny_extent;
    auto var = tiny_reduced_loop(unrolled);
    if (!var) var = tiny_fastest_loop(unrolled, most, min_inner_bytes);
    if (!var) break;
    unrolled = normalize(ir::unroll_contracting(unrolled, *var));
  }
  return leaves_rows_to_one_lane(kernel, unrolled) ? kernel : unrolled;
}

}  // namespace tilery::schedule
