#include "plan/job.h"

#include <map>
#include <tuple>

#include "graph/key.h"

namespace tilery::plan {
namespace {

void add_placement(graph::KeyWriter& key, const Placement& placement) {
  key.add(placement.buffer);
  key.add_length(placement.byte_offset);
  const auto strides =
      placement.strides != nullptr ? *placement.strides : std::span<const std::int64_t>();
  key.add(std::ssize(strides));
  for (const auto stride : strides) key.add_length(stride);
}

/// The last multiple of `alignment`, a power of two, that is not past the first element.
Anchor anchor_of(const graph::Stored& stored, int alignment) {
  const auto first = reinterpret_cast<std::intptr_t>(stored.buffer->data) + stored.byte_offset;
  return {&stored.buffer, stored.byte_offset - (first & (alignment - 1))};
}

}  // namespace

Key key_of(const graph::Operator& op, std::span<const graph::Type> operands) {
  Key result;
  graph::KeyWriter key(result.words);
  key.add_operator(op);
  for (const auto& [shape, dtype] : operands) {
    key.add(static_cast<std::int64_t>(dtype));
    key.add_list<std::int64_t>(shape);
  }
  return result;
}

Job::Job(const graph::Function& function, std::span<const graph::Stored> destinations,
         int pointer_alignment)
    : function(function) {
  sources.resize(function.size());
  const auto place = [&](const graph::Stored& stored, std::size_t buffer) {
    if (buffer == buffers.size()) buffers.push_back(anchor_of(stored, pointer_alignment));
    return Placement{static_cast<int>(buffer), stored.byte_offset - buffers[buffer].byte_offset,
                     &stored.strides};
  };
  const auto place_anew = [&] {
    buffers.emplace_back();
    return Placement{static_cast<int>(buffers.size() - 1)};
  };
  // A kernel counts from a pointer in whole numbers of one type.
  using Kind = std::tuple<const runtime::Buffer*, scalar::Type, std::int64_t>;
  // Searching is faster while they are few.
  constexpr std::size_t max_searched = 32;
  List<std::pair<Kind, std::size_t>> first_buffers;
  std::map<Kind, std::size_t> later_buffers;
  const auto buffer_of = [&](const graph::Stored& stored, DType dtype) {
    const scalar::Type type = scalar::part_type(dtype);
    const Kind kind{stored.buffer.get(), type, stored.byte_offset & (size_of(type) - 1)};
    for (const auto& [known, number] : first_buffers) {
      if (known == kind) return number;
    }
    if (first_buffers.size() < max_searched)
      return first_buffers.emplace_back(kind, buffers.size()).second;
    return later_buffers.try_emplace(kind, buffers.size()).first->second;
  };
  for (int entry = 0; entry < function.size(); ++entry) {
    if (const auto* stored = function.as<graph::Stored>(entry)) {
      // Views of one buffer share a pointer, so that their loads can be combined. It points at the
      // first view, so that x[i] - x[i - 1] has one plan for all i.
      sources[entry].placement = place(*stored, buffer_of(*stored, function.node(entry).dtype));
    } else if (const auto* constant = function.as<graph::Constant>(entry)) {
      sources[entry].first_scalar = static_cast<int>(scalars.size());
      scalars.append(constant->bits);
    } else if (function.as<graph::Parameter>(entry) != nullptr) {
      sources[entry].placement = place_anew();
    }
  }
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    outputs.push_back(i < destinations.size() ? place(destinations[i], buffers.size())
                                              : place_anew());
  }
}

Key Job::key(Lengths* lengths) const {
  Key result;
  graph::KeyWriter key(result.words, lengths);
  key.add(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    key.add_node(function.node(entry), function.definition(entry), function.inputs(entry));
    if (function.as<graph::Stored>(entry) != nullptr) add_placement(key, sources[entry].placement);
    key.add_attributes(function.definition(entry).operation);
  }
  key.add_list<int>(function.results);
  for (const Placement& output : outputs) add_placement(key, output);
  return result;
}

}  // namespace tilery::plan
