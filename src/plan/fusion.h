#pragma once

#include <vector>

#include "ir/builder.h"
#include "plan/outline.h"
#include "schedule/schedule.h"

// Fusion has two halves. `group` goes from the roots to the leaves and decides which kernel needs
// each node at which index, and which nodes are stored. `build_kernels` goes back and writes code.
namespace tilery::plan {

/// A node's element at one index, as one kernel needs it.
struct Use {
  int group = 0;
  index::Map index;
  /// The element counts only where all of these are at least 0; elsewhere the index may be wild.
  std::vector<index::Expr> guards{};
  /// The loops around it, outermost first.
  std::vector<index::Var> loops{};
  /// Loaded from where another kernel stored it.
  bool is_loaded = false;
  /// A gather reads memory from here on; it has no value of its own.
  bool is_table = false;
  /// For each input, the number of the use that this one is computed from; negative if none. A
  /// reduction has those for each step that is spelled out, and a call each element of each item.
  std::vector<int> inputs{};
  /// For a reduction, its own loops.
  std::vector<index::Var> reduced{};
};

/// A use that is written to memory.
struct Sink {
  int entry = 0;
  int use = 0;
  Home home;
  /// `home` has one place, for the least of all its elements.
  bool is_report = false;
};

/// What becomes one kernel.
struct Group {
  ir::Builder builder;
  std::vector<index::Var> loops;
  /// Groups run from the highest level down to 0.
  int level = 0;
  /// Whether it spells out items; see plan/item_axes.h.
  bool is_itemwise = false;
  bool runs_item_program = false;
  std::vector<Sink> sinks{};
};

struct Fusion {
  /// For each entry of the function.
  std::vector<Outline> outlines;
  std::vector<std::vector<Use>> uses{};
  /// For each entry that is loaded from, where it lies.
  std::vector<Home> homes{};
  std::vector<Group> groups{};
};

Fusion group(const Job& job, const schedule::Tuning& tuning, const schedule::Reserve& reserve);

/// In the order in which they must run.
std::vector<ir::Kernel> build_kernels(const Job& job, Fusion fusion);

}  // namespace tilery::plan
