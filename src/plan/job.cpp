#include "plan/job.h"

#include <algorithm>

#include "core/fail.h"

namespace tilery::plan {
namespace {

class KeyWriter {
 public:
  explicit KeyWriter(Key& key) : key_(key) {}

  void add(std::int64_t number) { key_.words.push_back(number); }
  void add_identity(const void* immortal) { add(reinterpret_cast<std::intptr_t>(immortal)); }

  template <class T>
  void add_list(std::span<const T> list) {
    add(std::ssize(list));
    key_.words.append(list);
  }

  void add_node(const graph::Node& node, const graph::Definition& definition,
                std::span<const int> inputs) {
    static_assert(max_rank < 256);
    add(static_cast<std::int64_t>(inputs.size() << 24U | node.shape.size() << 16U |
                                  definition.operation.index() << 8U |
                                  static_cast<std::size_t>(node.dtype)));
    key_.words.append(node.shape);
    key_.words.append(inputs);
  }

  void add(const index::Expr& expr) {
    add(expr.constant());
    add(std::ssize(expr.terms()));
    for (const auto& [coefficient, atom] : expr.terms()) {
      add(coefficient);
      add(static_cast<std::int64_t>(atom->kind) * index::max_variables + atom->var);
      if (atom->kind == index::Atom::Kind::variable) continue;
      add(atom->bound);
      add(atom->operand);
    }
  }

  void add(const Placement& placement) {
    add(placement.buffer);
    add(placement.offset);
    add_list(placement.strides != nullptr ? *placement.strides : std::span<const std::int64_t>());
  }

 private:
  Key& key_;
};

/// To a power of two.
std::byte* align_down(std::byte* pointer, int alignment) {
  return pointer - (reinterpret_cast<std::uintptr_t>(pointer) & (alignment - 1U));
}

}  // namespace

Job::Job(std::span<const graph::NodePtr> roots, std::span<const graph::Stored> destinations,
         int pointer_alignment)
    : trace(roots) {
  sources.resize(trace.entries.size());
  const auto place = [&](const graph::Stored& stored, DType dtype, std::size_t buffer) {
    if (buffer == buffers.size()) buffers.push_back(align_down(stored.first(), pointer_alignment));
    const auto bytes = stored.first() - buffers[buffer];
    const auto offset = bytes == 0 ? 0 : bytes / size_of(scalar::part_type(dtype));
    return Placement{static_cast<int>(buffer), offset, &stored.strides};
  };
  // Views of one buffer share a pointer, so that their loads can be combined. It points at the
  // first view, so that x[i] - x[i - 1] has one plan for all i.
  List<const runtime::Buffer*> seen;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto& [node, definition, first_edge] = trace.entries[i];
    if (const auto* stored = definition->as<graph::Stored>()) {
      const std::size_t buffer = std::ranges::find(seen, stored->buffer.get()) - seen.begin();
      if (buffer == seen.size()) seen.push_back(stored->buffer.get());
      sources[i].placement = place(*stored, node->dtype, buffer);
      reads_borrowed_memory |= stored->buffer->origin == runtime::Buffer::Origin::borrowed;
    } else if (const auto* constant = definition->as<graph::Constant>()) {
      sources[i].first_scalar = static_cast<int>(scalars.size());
      scalars.append(constant->bits);
    } else if (definition->is_traced) {
      fail<TypeError>(
          "a traced value stands for every element at once, so it cannot be read or branched on; "
          "choose with where(), minimum() or maximum()");
    }
  }
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (destinations.empty()) {
      outputs.push_back({static_cast<int>(buffers.size())});
      buffers.push_back(nullptr);
    } else {
      outputs.push_back(place(destinations[i], roots[i]->dtype, buffers.size()));
    }
  }
}

Key Job::key() const {
  Key result;
  KeyWriter key(result);
  const Device device = trace.entries[0].node->device;
  key.add(device.is_cuda() ? device.index() : -1);
  key.add(std::ssize(trace.entries));
  for (int i = 0; i < std::ssize(trace.entries); ++i) {
    const auto& [node, definition, first_edge] = trace.entries[i];
    key.add_node(*node, *definition, trace.inputs(i));
    if (definition->as<graph::Stored>() != nullptr) {
      key.add(sources[i].placement);
    } else if (const auto* elementwise = definition->as<graph::Elementwise>()) {
      key.add_identity(elementwise->function);
    } else if (const auto* view = definition->as<graph::View>()) {
      for (const index::Expr& expr : view->map) key.add(expr);
    } else if (const auto* concat = definition->as<graph::Concat>()) {
      key.add(concat->axis);
    } else if (const auto* reduce = definition->as<graph::Reduce>()) {
      key.add_identity(reduce->reducer);
      key.add(reduce->axes);
      key.add(reduce->first_part);
    } else if (const auto* gather = definition->as<graph::Gather>()) {
      key.add(gather->axes);
      for (const index::Expr& expr : gather->map) key.add(expr);
    }
  }
  key.add_list<int>(trace.roots);
  for (const Placement& output : outputs) key.add(output);
  return result;
}

}  // namespace tilery::plan
