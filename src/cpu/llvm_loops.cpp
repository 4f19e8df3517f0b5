// The loops of scalar programs. A vector steps on until all its lanes have finished.
#include <algorithm>
#include <utility>

#include "cpu/llvm_writer.h"
#include "runtime/threads.h"

namespace tilery::cpu {
namespace {

/// A step takes from a nanosecond to some microseconds.
constexpr std::int64_t steps_between_polls = 1 << 14;

/// The lanes of each part of the state, from those of the inputs. What no lane's own value reaches,
/// such as a counter, stays a scalar.
std::vector<int> state_lanes(const scalar::Loop& loop, std::span<const int> inputs) {
  std::vector<int> lanes(inputs.begin(), inputs.end());
  for (std::vector<int> before; std::exchange(before, lanes) != lanes;) {
    const std::vector<int> next = scalar::replay<int>(
        *loop.step, lanes, [](Type, std::uint64_t) { return 1; },
        [](Primitive, Type, std::span<const int> args) { return std::ranges::max(args); },
        state_lanes);
    for (std::size_t i = 0; i < next.size(); ++i)
      lanes[i] = std::max({lanes[i], next[i], loop.is_result[i] ? lanes[0] : 1});
  }
  lanes.resize(loop.is_result.size());
  return lanes;
}

}  // namespace

std::vector<Symbol> LlvmWriter::iterate(const scalar::Loop& loop, std::span<const Symbol> inputs) {
  std::vector<int> given(inputs.size());
  std::ranges::transform(inputs, given.begin(), &Symbol::lanes);
  const std::vector<int> lanes = state_lanes(loop, given);
  // Lanes that began alike may part later, so the mask goes with the state from the start.
  const bool diverges = lanes[0] > 1;
  const std::optional<Symbol> outside = live_lanes_;
  const Symbol starts =
      diverges && outside ? binary(Primitive::bit_and, inputs[0], *outside) : inputs[0];
  Cells state{cell(starts, lanes[0])};
  for (std::size_t i = 1; i < lanes.size(); ++i) state.push_back(cell(inputs[i], lanes[i]));

  const auto again = fresh("step");
  const auto done = fresh("done");
  line("br {}, label %{}, label %{}{}", typed(in_any_lane(starts)), again, done,
       loop.length.usual_steps == 0 ? ", !prof !1" : "");
  label(again);
  if (loop.length.may_be_long && is_interruptible_) poll_in_loop();
  std::vector<Symbol> now(inputs.begin(), inputs.end());
  std::ranges::copy(get(state), now.begin());
  if (diverges) live_lanes_ = now[0];
  std::vector<Symbol> next = call(*loop.step, now);
  live_lanes_ = outside;
  if (diverges) {
    next[0] = binary(Primitive::bit_and, now[0], next[0]);
    // The rest of the state may run on, since nothing reads it.
    for (std::size_t i = 1; i < next.size(); ++i) {
      if (loop.is_result[i] && !loop.holds_still) next[i] = select(now[0], next[i], now[i]);
    }
  }
  set(state, next);
  line("br {}, label %{}, label %{}", typed(in_any_lane(next[0])), again, done);
  label(done);
  return get(state);
}

Symbol LlvmWriter::in_any_lane(const Symbol& x) {
  if (x.lanes == 1) return x;
  const auto bits = fresh();
  line("{} = bitcast {} to i{}", bits, typed(x), x.lanes);
  return define(Type::boolean, 1, fmt::format("icmp ne i{} {}, 0", x.lanes, bits));
}

Symbol LlvmWriter::load_at(const Symbol& address, Type type) {
  const auto pointer = fresh();
  const auto pointers = address.lanes > 1 ? fmt::format("<{} x ptr>", address.lanes) : "ptr";
  line("{} = inttoptr {} to {}", pointer, typed(address), pointers);
  if (address.lanes == 1) return load(pointer, type, 1);
  return gather_at(pointer, type, address.lanes, live_lanes_.value_or(constant(Type::boolean, 1)));
}

void LlvmWriter::poll_in_loop() {
  if (!steps_to_poll_) {
    std::string rest = std::exchange(body_, {});
    steps_to_poll_ = cell(literal(steps_between_polls));
    entry_ += std::exchange(body_, std::move(rest));
  }
  const Symbol left = binary(Primitive::subtract, get(*steps_to_poll_), literal(1));
  set(*steps_to_poll_, left);
  branch(
      binary(Primitive::not_equal, left, literal(0)), [] {},
      [&] {
        set(*steps_to_poll_, literal(steps_between_polls));
        return_unless(lifted(reinterpret_cast<std::intptr_t>(&runtime::keep_going)));
      });
}

}  // namespace tilery::cpu
