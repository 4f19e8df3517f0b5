#pragma once

#include <vector>

#include "core/immovable.h"
#include "ir/nest.h"

namespace tilery::ir {

/// The order in which both emitters write the parts of a block.
class BlockEmitter : Immovable {
 public:
  virtual ~BlockEmitter() = default;

 protected:
  void block(const Block& stages) {
    for (const Stage& stage : stages) {
      for (const ValueId id : stage.recalled) recall(id);
      values(stage.values);
      for (const ValueId id : stage.kept) keep(id);
      for (const Pass& pass : stage.passes) reduce(pass);
    }
  }

 private:
  virtual void recall(ValueId id) = 0;
  virtual void values(const std::vector<ValueId>& ids) = 0;
  virtual void keep(ValueId id) = 0;
  virtual void reduce(const Pass& pass) = 0;
};

}  // namespace tilery::ir
