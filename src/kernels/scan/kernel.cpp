#include "kernels/scan/kernel.h"

namespace tilery::scans {

std::vector<Field> Form::state() const {
  const scalar::Program& identity = operation.reducer->identity;
  std::vector<Field> parts;
  parts.reserve(identity.outputs.size());
  for (std::size_t i = 0; i < identity.outputs.size(); ++i)
    parts.push_back({identity.output_type(i)});
  return parts;
}

int Form::state_bytes() const {
  int bytes = 0;
  for (const Field& part : state()) bytes += size_of(part.type);
  return bytes;
}

Steps::Symbols Steps::merge(Symbols earlier, const Symbols& later) {
  earlier.insert(earlier.end(), later.begin(), later.end());
  return writer_.call(form_.operation.reducer->merge, earlier);
}

Steps::Symbols Steps::to_state(Symbols parts) {
  if (form_.reads_states) return parts;
  const Operation& operation = form_.operation;
  if (operation.cast != nullptr) parts = writer_.call(operation.cast->program, parts);
  parts.push_back(writer_.constant(operation.reducer->lift.inputs.back(), 0));
  return writer_.call(operation.reducer->lift, parts);
}

Steps::Symbols Steps::from_state(const Symbols& state) {
  if (form_.writes != Form::Writes::results) return state;
  return writer_.call(form_.operation.reducer->finish, state);
}

}  // namespace tilery::scans
