#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "index/expr.h"
#include "scalar/program.h"

namespace tilery::ir {

using index::Expr;
using index::Var;
using index::VarSet;
using scalar::Primitive;
using scalar::Type;

using ValueId = int;

/// A place in a buffer, counted in values of the type that is moved.
struct Access {
  int buffer = 0;
  Expr address;
  /// Memory is touched only where all of these are at least 0. Elsewhere a load gives 0.
  std::vector<Expr> guards{};

  VarSet variables() const;
  friend auto operator<=>(const Access&, const Access&) = default;
};

/// A scalar that is a function of some index variables.
struct Value {
  enum class Kind : std::uint8_t {
    constant,  ///< `bits`
    scalar,    ///< the run-time scalar number `bits`
    position,  ///< `access.address`, as an integer
    guard,     ///< whether `access.address` is at least 0
    load,      ///< from `access`
    gather,    ///< from `args[0]`, an i64, values past `access`; or see `is_address`
    apply,     ///< `primitive` of `args`
    reduced,   ///< part `bits` of the final state of `reduction`
    loop,      ///< runs `scalar_loops[bits]`, and is no value itself
    iterated,  ///< part `bits` of the final state of the loop that `args[0]` runs
  };

  Kind kind = Kind::constant;
  Type type = Type::boolean;
  Primitive primitive = Primitive::add;
  std::array<ValueId, 3> args{};
  std::uint64_t bits = 0;
  int reduction = 0;
  Access access{};
  /// Those that it depends on. It is computed in the outermost loop that binds them all.
  VarSet variables{};

  /// Whether it is a gather that gives only the address of `access`, whose values have type `bits`.
  bool is_address() const { return kind == Kind::gather && primitive == Primitive::address_of; }
  bool reads_memory() const { return kind == Kind::load || kind == Kind::gather; }
};

/// Merges `state` over every point of `loops`. Two lists of loops are equal or disjoint.
struct Reduction {
  const scalar::Reducer* reducer = nullptr;
  std::vector<Var> loops;
  std::vector<ValueId> state;
  /// Those that its result depends on.
  VarSet variables{};
};

struct Store {
  Access access;
  ValueId value = 0;
  /// Whether the place, which is one for all points, gets the least of their values: see
  /// scalar/reports.h. A launch first fills it with the identity.
  bool is_report = false;
};

/// Does its stores at every point of `loops`. A value comes after all that it uses, and no buffer
/// is both loaded and stored.
struct Kernel {
  index::Extents extents;
  /// Outermost first.
  std::vector<Var> loops;
  std::vector<Value> values;
  std::vector<Reduction> reductions;
  std::vector<Store> stores;
  /// Those of scalar programs, which bind no variable.
  std::vector<scalar::Loop> scalar_loops{};
  /// Whether it runs item programs. Each of its points is then a whole item, spelled out.
  bool has_items = false;

  Integer points(std::span<const Var> variables) const {
    return index::point_count(variables, extents);
  }
  /// Whether its reducer has sweeps, and its states are those of single elements.
  bool is_swept(const Reduction& reduction) const;
  bool has_sweeps() const;
  /// The values that `value` is computed from.
  std::span<const ValueId> operands(const Value& value) const;
  /// The time of its arithmetic, as in `scalar::cost`.
  int cost(const Value& value) const;
  /// The values that its code spells out: 1, and more for a loop.
  int code_size(const Value& value) const;
  /// Marks `targets` and all that they are computed from, short of the values marked as `known`.
  std::vector<bool> needed_for(std::span<const ValueId> targets,
                               std::vector<bool> known = {}) const;
  std::vector<ValueId> stored_values() const;
  /// Every address, guard and position.
  std::vector<const Expr*> expressions() const;
  /// Its own loops and each distinct list of a reduction.
  std::vector<std::vector<Var>> loop_lists() const;
};

/// Loops, loads, reductions and stores, a line each, with the arithmetic summed up.
std::string to_string(const Kernel& kernel);

}  // namespace tilery::ir
