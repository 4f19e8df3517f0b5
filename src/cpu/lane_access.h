#pragma once

#include <optional>
#include <vector>

#include "cpu/llvm_writer.h"
#include "cpu/sections.h"
#include "ir/access_group.h"
#include "ir/nest.h"

namespace tilery::cpu {

/// The values of one variable that a vector holds. The variable is bound to that of lane 0.
struct Lanes {
  ir::Var var = 0;
  int count = 1;
  /// Set for a *ragged* vector: the last of a loop, or one across a wrap or a border. Only this
  /// many lanes count, and each finds its own address. Other vectors are whole, and in them every
  /// index moves in even steps and every guard is the same for all lanes.
  std::optional<Symbol> ragged{};
  /// Set if whole vectors come out of order.
  const Sections* sections = nullptr;
  /// The loop around the lane loop.
  std::optional<ir::Var> row{};
};

/// So many bytes further along the lanes, or `steps` of `outer` later if that is further.
struct Ahead {
  std::int64_t bytes = 0;
  std::optional<ir::Var> outer{};
  std::int64_t steps = 1;
};

/// Writes all that turns index expressions into values: loads, stores, positions and guards.
/// Without lanes, or where an expression does not depend on them, results are scalars.
class LaneAccess {
 public:
  LaneAccess(LlvmWriter& writer, const ir::Kernel& kernel, const std::optional<Lanes>& lanes)
      : writer_(writer), kernel_(kernel), lanes_(lanes) {}

  /// Whether the vector at hand need not be ragged for the values directly in `block`. Nothing if
  /// it never need be.
  std::optional<Symbol> is_even(const ir::Block& block);
  /// Which lanes of a ragged vector count.
  Symbol mask() { return lanes_below(*lanes_->ragged); }

  /// One value for each member.
  std::vector<Symbol> load(const ir::AccessGroup& group);
  /// Asks for the cache lines that a whole vector of `group` will load later.
  void prefetch(const ir::AccessGroup& group, const Ahead& ahead);
  /// How many lanes lie before the next cache line of `group`, whose lanes are neighbours.
  Symbol lanes_to_line(const ir::AccessGroup& group);
  /// Loads from `offset` values past `access`.
  Symbol gather(const ir::Access& access, Type type, const Symbol& offset);
  void store(const ir::AccessGroup& group, std::vector<Symbol> values, bool streaming);
  Symbol position(const ir::Expr& expr, Type type);
  Symbol guard(const ir::Expr& expr);

 private:
  friend class ItemAccess;

  using Values = std::vector<Symbol>;

  bool varies(const ir::Access& access) const;
  Integer step(const ir::Expr& expr) const;
  /// Whether it moves in even steps everywhere.
  bool is_straight(const ir::Expr& expr) const;
  /// Whether it moves by at most 1 from lane to lane, everywhere.
  bool is_ramp(const ir::Expr& expr) const;
  bool can_mask(const ir::AccessGroup& group) const;
  Symbol lanes_below(const Symbol& limit);
  /// For how many lanes, from 1 to `most`, `expr` goes on in even steps.
  Symbol run_length(const ir::Expr& expr, Symbol most);

  std::string pointer(const ir::AccessGroup& group);
  LlvmWriter::Cells zeroed_cells(const ir::AccessGroup& group, int lanes);
  Values if_guards_hold(const ir::AccessGroup& group, int lanes,
                        const std::function<Values()>& load);
  Values load_scalars(const ir::AccessGroup& group);
  Values load_masked(const ir::AccessGroup& group, const std::string& first, const Symbol& wanted);
  /// One masked load for each run of lanes between two wraps or borders.
  Values load_in_runs(const ir::AccessGroup& group, const Symbol& wanted);
  void store_scalars(const ir::AccessGroup& group, const Values& values);

  /// Calls `body` with the number of each lane that counts, the variable bound to that lane's
  /// value.
  void for_each_lane(const std::function<void(const Symbol&)>& body);
  /// Assembles `count` vectors from the scalars that `compute` gives for each lane.
  Values collect(Type type, std::size_t count, const std::function<Values()>& compute);

  LlvmWriter& writer_;
  const ir::Kernel& kernel_;
  const std::optional<Lanes>& lanes_;
  /// Moves every pointer, while a gather loads a row.
  std::optional<Symbol> displacement_;
};

}  // namespace tilery::cpu
