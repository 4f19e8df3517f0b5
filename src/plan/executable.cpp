#include "plan/executable.h"

#include <algorithm>
#include <set>

#include "core/shape.h"
#include "graph/view.h"
#include "plan/overwrites.h"
#include "plan/stager.h"
#include "runtime/mapping.h"

namespace tilery::plan {
namespace {

using graph::NodePtr;
using graph::Stored;

bool is_users_file(const Anchor& anchor) {
  return anchor.buffer != nullptr && runtime::is_users_file(**anchor.buffer);
}

/// Whether a library's kernel could take it for a buffer of its own.
bool is_aligned_as_allocated(const Job& job, const Placement& output) {
  const auto& [buffer, byte_offset] = job.buffers[output.buffer];
  if (buffer == nullptr) return false;
  const auto start = reinterpret_cast<std::intptr_t>((*buffer)->data);
  return (start + byte_offset + output.byte_offset) % runtime::buffer_alignment == 0;
}

/// The input whose memory is also that of the first result.
int donated_buffer(const Job& job) {
  const runtime::BufferPtr& destination = *job.buffers[job.outputs[0].buffer].buffer;
  const auto is_it = [&](const Anchor& anchor) {
    return anchor.buffer && *anchor.buffer == destination;
  };
  return static_cast<int>(std::ranges::find_if(job.buffers, is_it) - job.buffers.begin());
}

/// The buffers of a job, as the first slots of its executable.
class Arguments {
 public:
  Arguments(const Job& job, Stager& stager) : job_(job) {
    using Origin = runtime::Buffer::Origin;
    for (const Anchor& anchor : job.buffers) {
      slots_.push_back(
          stager.add_slot(0, is_users_file(anchor) ? Origin::mapped : Origin::borrowed));
    }
    for (int entry = 0; entry < job.function.size(); ++entry) {
      const int buffer = job.sources[entry].placement.buffer;
      if (job.function.as<graph::Parameter>(entry) != nullptr &&
          std::ranges::count(job.outputs, buffer, &Placement::buffer) > 0) {
        overwritten_.insert(buffer);
      }
    }
  }

  /// The parameters in whose memory a result goes.
  const std::set<int>& overwritten() const { return overwritten_; }

  Stored place(const Placement& placement, const graph::Node& node) const {
    return {slots_[placement.buffer], placement.byte_offset,
            placement.strides != nullptr ? *placement.strides : row_major_strides(node.shape)};
  }

  NodePtr value_of(int leaf) const {
    const graph::Node& node = job_.function.node(leaf);
    const auto made = [&](graph::Operation&& operation) {
      return graph::make_node(node.shape, node.dtype, node.device, std::move(operation));
    };
    if (job_.function.as<graph::Positions>(leaf) != nullptr) return made(graph::Positions{});
    if (job_.function.as<graph::Constant>(leaf) != nullptr) {
      return made(graph::Constant{.first_scalar = job_.sources[leaf].first_scalar});
    }
    Stored own = place(job_.sources[leaf].placement, node);
    if (job_.function.as<graph::Parameter>(leaf) != nullptr) {
      // With a holder of its own, one that is to be overwritten anyway can be updated in place.
      auto slot = std::make_shared<Slot>(Slot::of(own.buffer));
      slot->bytes = node.bytes();
      if (overwritten_.contains(slot->number)) slot->origin = runtime::Buffer::Origin::allocated;
      own.buffer = std::move(slot);
    }
    return made(std::move(own));
  }

 private:
  const Job& job_;
  Job::List<runtime::BufferPtr> slots_;
  std::set<int> overwritten_;
};

/// Whether a result can stay where it lies. A part of a slot is copied, so that the rest is freed.
bool may_stay(const graph::Node& result, const Stored& place, Results results,
              std::set<int>& slots_taken) {
  if (may_overlap_itself(result.shape, place.strides)) return false;
  if (results == Results::unmoved) {
    const auto [before, bytes] = byte_span(result.shape, place.strides, result.dtype);
    return before == 0 && bytes == result.bytes();
  }
  const Slot& slot = Slot::of(place.buffer);
  if (!slot.may_be_result || result.bytes() != slot.bytes) return false;
  return results == Results::anywhere ||
         (slot.shared.empty() && is_row_major(result.shape, place.strides) &&
          slots_taken.insert(slot.number).second);
}

}  // namespace

Job::List<std::uint64_t> Fused::scalars_given(std::span<const std::uint64_t> passed) const {
  Job::List<std::uint64_t> all{std::span(scalars)};
  for (const auto& [here, there] : passed_scalars) all[here] = passed[there];
  return all;
}

Executable make_executable(const Job& job, const transform::Steps& steps, Results results,
                           const Target& target) {
  const graph::Function& function = job.function;
  Stager stager(function.device(), target);
  const Arguments arguments(job, stager);
  if (results == Results::in_place) stager.donate(donated_buffer(job));
  graph::Nodes values =
      stager.replay(function, steps.order,
                    choose_cuts(function, steps, target.backend, target.streamed_on.has_value()),
                    [&](int leaf) { return arguments.value_of(leaf); });
  // A call's result may be a view of another call's.
  for (const NodePtr& value : values) {
    if (const NodePtr base = graph::base_of(value); !base->definition()->is_fusable())
      stager.read(base);
  }

  graph::Nodes written;
  std::vector<Stored> destinations;
  std::vector<Operand> given;
  std::set<int> slots_taken;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const graph::Node& result = *values[i];
    const Placement& output = job.outputs[i];
    std::optional<Stored> place = graph::place_of(values[i]);
    bool is_there = false;
    if (arguments.overwritten().contains(output.buffer)) {
      is_there = place && lie_alike(result.shape, *place, arguments.place(output, result));
      place = arguments.place(output, result);
    } else if (output.strides != nullptr) {
      is_there = results == Results::in_place && i == 0 && place &&
                 place_in_slot(*place).slot == donated_buffer(job);
      const bool fills_slot = place && may_stay(result, *place, Results::anywhere, slots_taken);
      const int slot = fills_slot ? place_in_slot(*place).slot : -1;
      place = arguments.place(output, result);
      // Streamed calls write to a stage. A user's code may hold on to what it writes to.
      if (fills_slot && results == Results::apart &&
          (target.streamed_on ||
           (is_aligned_as_allocated(job, output) && !function.runs_users_code())) &&
          stager.redirect(values[i], *place)) {
        is_there = slots_taken.insert(slot).second;
      }
    } else {
      is_there = place && may_stay(result, *place, results, slots_taken);
      if (!is_there) place = stager.allocate(result.type());
      given.push_back({result.type(), place_in_slot(*place), place->strides});
    }
    if (is_there) continue;
    written.push_back(std::move(values[i]));
    destinations.push_back(std::move(*place));
  }
  if (arguments.overwritten().empty()) {
    stager.compute(std::move(written), std::move(destinations));
  } else {
    compute_over(stager, std::move(written), std::move(destinations), arguments.overwritten());
  }
  return std::move(stager).finish(std::move(given));
}

Key executable_key(const Job& job, const transform::Steps& steps, Results results) {
  Key key = job.key();
  key.words.push_back(results == Results::in_place ? -1 - donated_buffer(job)
                                                   : static_cast<int>(results));
  for (const Anchor& anchor : job.buffers) key.words.push_back(is_users_file(anchor) ? 1 : 0);
  for (const Placement& output : job.outputs)
    key.words.push_back(is_aligned_as_allocated(job, output) ? 1 : 0);
  key.words.append(steps.order);
  return key;
}

}  // namespace tilery::plan
