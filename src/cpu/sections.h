#pragma once

#include "cpu/llvm_writer.h"

namespace tilery::cpu {

/// Reorders a lane loop: its vectors come from several equal sections in turn. A prefetcher keeps
/// only so many requests in flight for one place, so this reads memory faster than one sweep.
class Sections {
 public:
  /// Of the steps from `begin` to `end`. `count` and `lanes` are powers of two.
  Sections(LlvmWriter& writer, int count, int lanes, Symbol begin, const Symbol& end);

  /// Goes to the step that is taken in place of `step`, and returns it. Steps outside the sections
  /// keep their places; those inside must be whole vectors past `begin`.
  Symbol visit(const Symbol& step);
  /// In steps, of each section.
  const Symbol& length() const { return length_; }
  /// Whether the visited section ends within so many steps.
  Symbol ends_within(std::int64_t steps) const;

 private:
  LlvmWriter& writer_;
  int count_;
  int lanes_;
  Symbol begin_;
  Symbol length_;
  /// Of the visited step, in its section.
  Symbol offset_;
};

}  // namespace tilery::cpu
