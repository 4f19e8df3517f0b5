#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/immovable.h"
#include "ir/arguments.h"
#include "ir/nest.h"

namespace tilery::ir {

/// How generated code refers to a value.
struct Symbol {
  std::string text;
  Type type = Type::boolean;
  int lanes = 1;
};

/// What both emitters share: programs and index expressions, spelled in primitives. Extents,
/// strides and offsets are lifted into arguments here, so that they stay out of the code.
class CodeWriter : Immovable {
 public:
  CodeWriter(const Kernel& kernel, Type index_type)
      : kernel_(kernel),
        index_type_(index_type),
        variables_(kernel.extents.size()),
        values_(kernel.values.size()) {}
  virtual ~CodeWriter() = default;

  virtual Symbol constant(Type type, std::uint64_t bits) = 0;
  /// The low bits of an argument.
  virtual Symbol argument(Type type, int slot) = 0;
  virtual Symbol apply(Primitive primitive, Type type, std::span<const Symbol> args) = 0;
  /// The final state, of which only the results count.
  virtual std::vector<Symbol> iterate(const scalar::Loop& loop, std::span<const Symbol> inputs) = 0;

  /// For primitives whose type follows from their arguments.
  Symbol binary(Primitive primitive, const Symbol& a, const Symbol& b);
  Symbol select(const Symbol& condition, const Symbol& a, const Symbol& b);
  Symbol minimum(const Symbol& a, const Symbol& b);
  Symbol convert(Type type, const Symbol& x);
  std::vector<Symbol> call(const scalar::Program& program, std::span<const Symbol> inputs);

  /// The latest symbol of each of the kernel's values.
  Symbol& value(ValueId id) { return values_[id]; }
  std::vector<Symbol> values(std::span<const ValueId> ids) const;
  void set_values(std::span<const ValueId> ids, std::span<const Symbol> symbols);
  /// Writes a value that reads no memory. A position or a guard comes out as a scalar.
  void compute(ValueId id);

  // The states of all the reductions of a pass, part after part.
  std::vector<Symbol> identity(const Pass& pass);
  /// `is_in_order` says that `b` is one step of the pass, and `a` holds only earlier ones.
  std::vector<Symbol> merge(const Pass& pass, std::span<const Symbol> a, std::span<const Symbol> b,
                            bool is_in_order = false);
  void set_results(const Pass& pass, std::span<const Symbol> state);

  /// An index that is compiled in.
  Symbol literal(std::int64_t number);
  /// An index that is passed at run time.
  Symbol lifted(Integer number);
  Symbol extent(Var var);

  /// From now on `var` is `symbol`, in a loop inside all that were bound before.
  void bind(Var var, Symbol symbol) { variables_[var] = {std::move(symbol), ++bindings_}; }
  Symbol variable(Var var) const { return variables_[var].symbol; }

  Symbol index(const Expr& expr);
  /// Whether all of `conditions`, which are not none, are at least 0.
  Symbol holds(std::span<const Expr> conditions);

  Type index_type() const { return index_type_; }
  Arguments& arguments() { return arguments_; }

 protected:
  /// `dividend / divisor` for a dividend that is not negative. The divisor is `bound(atom)`.
  virtual Symbol quotient(const Symbol& dividend, const index::Atom& atom) = 0;

  Symbol bound(const index::Atom& atom);
  /// Names the division in `atom`: its floordiv and its mod have one key.
  static Expr division_key(const index::Atom& atom) { return mod(atom.operand, atom.bound); }

 private:
  struct Binding {
    Symbol symbol;
    int order = 0;
  };

  Symbol atom(const index::Atom& atom);
  Symbol offset(const Expr& expr);
  int innermost_binding(const VarSet& variables) const;
  /// One argument for each place in the structure, never for each value: equal numbers are chance.
  Symbol lifted_once(const Expr& owner, int place, Integer number);

  const Kernel& kernel_;
  Type index_type_;
  std::vector<Binding> variables_;
  int bindings_ = 0;
  std::vector<Symbol> values_;
  /// The final state of each reduction.
  std::map<int, std::vector<Symbol>> results_;
  /// And of each of the kernel's scalar loops.
  std::map<std::uint64_t, std::vector<Symbol>> final_states_;
  Arguments arguments_;
  std::map<std::pair<Expr, int>, Symbol> lifted_;
  /// The constants that have been lifted, by the rest of their expression.
  std::map<Expr, std::vector<Integer>> offsets_;
};

}  // namespace tilery::ir
