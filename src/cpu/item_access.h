#pragma once

#include <map>
#include <vector>

#include "cpu/lane_access.h"
#include "cpu/strided.h"

namespace tilery::cpu {

/// Moves the items of a vector between memory and a *stage* on the stack, where each element is a
/// vector of its own. Whole and ragged vectors then differ only in these small loops, and share the
/// long code between them. The lanes are ragged throughout; those that do not count repeat the
/// last.
class ItemAccess {
 public:
  ItemAccess(LlvmWriter& writer, const ir::Kernel& kernel, std::optional<Lanes>& lanes)
      : writer_(writer), kernel_(kernel), lanes_(lanes), access_(writer, kernel, lanes) {}

  /// Stages the loads among `values`.
  void fetch(const std::vector<ir::ValueId>& values);
  /// Asks for a share of the items to come, in step with the cost of `value`, which is among those
  /// last given to `fetch`. Memory then works while the core does.
  void prefetch_beside(const ir::Value& value);
  /// Stages the gathers that `values` begins with, if they read rows: several elements at one
  /// offset. Plain loads do that faster than gather instructions.
  void fetch_rows(std::span<const ir::ValueId> values);
  bool has(ir::ValueId id) const { return places_.contains(id); }
  /// One that was fetched.
  Symbol load(ir::ValueId id);
  /// All the stores but reports. With `streams`, whole rows bypass the caches.
  void store(const Symbol& streams);

 private:
  /// A group, and its part of the stage.
  struct Staged {
    ir::AccessGroup group;
    std::string stage;
    /// Whether it has a vector for each offset in the group's span, and not for each member.
    bool is_row = false;

    std::int64_t slot(std::size_t member) const;
    std::int64_t slots() const { return slot(group.members.size() - 1) + 1; }
  };

  struct Place {
    std::string pointer;
    std::int64_t offset = 0;
    int lanes = 1;
  };

  Staged staged(ir::AccessGroup group, bool may_have_gaps);
  std::string vector_at(const Staged& staged, const Symbol& slot);
  /// Calls `body` for all lanes, with the variable bound to the lane's item or to the last.
  void for_each_lane(const Symbol& count, const LlvmWriter::CountedBody& body);
  void whole_or_ragged(const std::vector<ir::ValueId>& values, const LlvmWriter::Body& whole,
                       const LlvmWriter::CountedBody& one_lane);
  /// Calls `body` for pieces that cover a row: with one, where it lies, and its first slot.
  void for_each_piece(
      const Staged& row, const std::string& memory,
      const std::function<void(const ir::AccessGroup&, const Strided&, const Symbol&)>& body);
  void note_lines_ahead(const Staged& staged);
  void fetch_whole(const Staged& staged);
  void fetch_lane(const Staged& staged, const Symbol& lane);
  void store_whole(const Staged& staged, const Symbol& streams);
  void store_lane(const Staged& staged, const Symbol& lane);

  LlvmWriter& writer_;
  const ir::Kernel& kernel_;
  std::optional<Lanes>& lanes_;
  LaneAccess access_;
  std::map<ir::ValueId, Place> places_;
  /// The cache lines to ask for, and how many have been.
  std::vector<std::pair<std::string, std::int64_t>> lines_ahead_;
  std::int64_t lines_asked_ = 0;
  /// Of all the values, and of those so far.
  std::int64_t cost_ = 0;
  std::int64_t spent_ = 0;
};

}  // namespace tilery::cpu
