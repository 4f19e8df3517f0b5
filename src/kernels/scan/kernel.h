#pragma once

#include "ir/code_writer.h"
#include "kernels/scan/scan.h"

namespace tilery::scans {

/// Writes a form's programs with either device's writer.
class Steps {
 public:
  using Symbols = std::vector<ir::Symbol>;

  Steps(ir::CodeWriter& writer, const Form& form) : writer_(writer), form_(form) {}

  Symbols identity() { return writer_.call(form_.operation.reducer->identity, {}); }
  Symbols merge(Symbols earlier, const Symbols& later);
  /// From the parts of the inputs, and to those of the outputs.
  Symbols to_state(Symbols parts);
  Symbols from_state(const Symbols& state);

 private:
  ir::CodeWriter& writer_;
  const Form& form_;
};

}  // namespace tilery::scans
