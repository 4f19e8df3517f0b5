#include "cpu/sections.h"

#include <bit>

namespace tilery::cpu {
namespace {

using enum Primitive;

Symbol divided(LlvmWriter& writer, const Symbol& x, int power_of_two) {
  return writer.binary(shift_right, x, writer.literal(std::countr_zero<unsigned>(power_of_two)));
}

/// What one of `count` sections gets of `steps`, rounded down to whole vectors.
Symbol share(LlvmWriter& writer, const Symbol& steps, int count, int lanes) {
  return writer.binary(bit_and, divided(writer, steps, count), writer.literal(-lanes));
}

}  // namespace

Sections::Sections(LlvmWriter& writer, int count, int lanes, Symbol begin, const Symbol& end)
    : writer_(writer),
      count_(count),
      lanes_(lanes),
      begin_(std::move(begin)),
      length_(share(writer, writer.binary(subtract, end, begin_), count, lanes)) {}

Symbol Sections::visit(const Symbol& step) {
  const Symbol done = writer_.binary(subtract, step, begin_);
  offset_ = share(writer_, done, count_, lanes_);
  const Symbol section =
      writer_.binary(bit_and, divided(writer_, done, lanes_), writer_.literal(count_ - 1));
  const Symbol start = writer_.binary(add, begin_, writer_.binary(multiply, section, length_));
  const Symbol is_inside =
      writer_.binary(bit_and, writer_.binary(less_equal, writer_.literal(0), offset_),
                     writer_.binary(less, offset_, length_));
  return writer_.select(is_inside, writer_.binary(add, start, offset_), step);
}

Symbol Sections::ends_within(std::int64_t steps) const {
  return writer_.binary(less_equal, writer_.binary(subtract, length_, writer_.literal(steps)),
                        offset_);
}

}  // namespace tilery::cpu
