#include "plan/job.h"

#include <algorithm>

#include "core/fail.h"

namespace tilery::plan {
namespace {

class KeyWriter {
 public:
  KeyWriter() { bytes_.reserve(usual_size); }

  void add(std::int64_t number) { bytes_.append(reinterpret_cast<const char*>(&number), 8); }
  void add_identity(const void* immortal) { add(reinterpret_cast<std::intptr_t>(immortal)); }

  template <class T>
  void add_list(std::span<const T> list) {
    add(std::ssize(list));
    bytes_.append(reinterpret_cast<const char*>(list.data()), list.size_bytes());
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

  std::string finish() && { return std::move(bytes_); }

 private:
  static constexpr std::size_t usual_size = 1024;

  std::string bytes_;
};

std::byte* align_down(std::byte* pointer, int alignment) {
  return pointer - reinterpret_cast<std::uintptr_t>(pointer) % alignment;
}

}  // namespace

Job::Job(std::span<const graph::NodePtr> roots, std::span<const graph::Stored> destinations,
         int pointer_alignment)
    : trace(roots), sources(trace.entries.size()) {
  const auto place = [&](const graph::Stored& stored, DType dtype, std::size_t buffer) {
    if (buffer == buffers.size()) buffers.push_back(align_down(stored.first(), pointer_alignment));
    const auto offset = (stored.first() - buffers[buffer]) / size_of(scalar::part_type(dtype));
    return Placement{static_cast<int>(buffer), offset, &stored.strides};
  };
  // Views of one buffer share a pointer, so that their loads can be combined. It points at the
  // first view, so that x[i] - x[i - 1] has one plan for all i.
  std::vector<const runtime::Buffer*> seen;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto& [node, definition, first_edge] = trace.entries[i];
    if (const auto* stored = definition->as<graph::Stored>()) {
      const std::size_t buffer = std::ranges::find(seen, stored->buffer.get()) - seen.begin();
      if (buffer == seen.size()) seen.push_back(stored->buffer.get());
      sources[i].placement = place(*stored, node->dtype, buffer);
      reads_borrowed_memory |= stored->buffer->origin == runtime::Buffer::Origin::borrowed;
    } else if (const auto* constant = definition->as<graph::Constant>()) {
      sources[i].first_scalar = static_cast<int>(scalars.size());
      scalars.insert(scalars.end(), constant->bits.begin(), constant->bits.end());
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

std::string Job::key() const {
  KeyWriter key;
  const Device device = trace.entries[0].node->device;
  key.add(device.is_cuda() ? device.index() : -1);
  key.add(std::ssize(trace.entries));
  for (int i = 0; i < std::ssize(trace.entries); ++i) {
    const auto& [node, definition, first_edge] = trace.entries[i];
    key.add(static_cast<std::int64_t>(definition->operation.index() << 8U) +
            static_cast<int>(node->dtype));
    key.add_list<std::int64_t>(node->shape);
    key.add_list(trace.inputs(i));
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
  return std::move(key).finish();
}

}  // namespace tilery::plan
