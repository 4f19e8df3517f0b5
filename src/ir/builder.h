#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "ir/kernel.h"

namespace tilery::ir {

/// Builds a kernel in which equal values are one value and decided guards are gone.
/// Expressions that it is given are simplified over its extents already.
class Builder {
 public:
  explicit Builder(index::Extents extents = {}) { kernel_.extents = std::move(extents); }

  const index::Extents& extents() const { return kernel_.extents; }
  const Value& value(ValueId id) const { return kernel_.values[id]; }
  Var add_variable(Integer extent);

  ValueId constant(Type type, std::uint64_t bits);
  ValueId scalar(Type type, int number);
  ValueId position(Type type, Expr expr);
  ValueId guard(Expr expr);
  ValueId load(Type type, Access access);
  ValueId gather(Type type, Access access, ValueId offset);
  /// What a gather of `type` with no offset would read, as an i64 address.
  ValueId address(Type type, Access access);
  ValueId apply(Primitive primitive, Type type, std::span<const ValueId> args);
  /// Its loops take no step unless all `guards` are at least 0. Elsewhere its inputs are made up,
  /// and might keep a loop from ending.
  std::vector<ValueId> call(const scalar::Program& program, std::span<const ValueId> inputs,
                            std::span<const Expr> guards = {});
  /// Runs `loop` on `inputs`, in place of its own.
  ValueId loop(scalar::Loop loop, std::vector<ValueId> inputs);
  ValueId iterated(ValueId loop, std::size_t part);

  /// The final state. Without loops that is `state` itself.
  std::vector<ValueId> reduce(const scalar::Reducer& reducer, std::vector<Var> loops,
                              std::vector<ValueId> state);

  void store(Access access, ValueId value, bool is_report = false) {
    kernel_.stores.push_back({std::move(access), value, is_report});
  }

  /// The kernel, without the values that no store needs.
  Kernel finish(std::vector<Var> loops) &&;

 private:
  using ValueKey =
      std::tuple<Value::Kind, Type, Primitive, std::array<ValueId, 3>, std::uint64_t, int, Access>;

  ValueId intern(Value value);
  ValueId read(Value value);

  Kernel kernel_;
  std::map<ValueKey, ValueId> known_;
};

}  // namespace tilery::ir
