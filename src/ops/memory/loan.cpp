#include <algorithm>
#include <map>

#include "core/checked.h"
#include "exec/evaluate.h"
#include "graph/function.h"
#include "tilery/interop.h"

namespace tilery {
namespace {

using graph::Handle;
using graph::NodePtr;

/// What some tensors read of lent memory.
struct LoanUses {
  /// The tensors that read any.
  std::vector<NodePtr> readers;
  /// The stored nodes below them, for each buffer.
  std::map<runtime::BufferPtr, std::vector<NodePtr>> leaves;

  LoanUses(const std::vector<Tensor>& tensors, std::vector<std::shared_ptr<const void>> lent) {
    std::ranges::sort(lent);
    std::vector<NodePtr> roots(tensors.size());
    std::ranges::transform(tensors, roots.begin(), Handle::node);
    const graph::Function function(roots);
    std::vector<bool> reads(function.entries.size());
    const auto note = [&](const NodePtr& node, int entry) {
      const auto* stored = function.entries[entry].definition->as<graph::Stored>();
      if (stored != nullptr && !reads[entry] &&
          std::ranges::binary_search(lent, std::shared_ptr<const void>(stored->buffer))) {
        reads[entry] = true;
        leaves[stored->buffer].push_back(node);
      }
      return static_cast<bool>(reads[entry]);
    };
    for (int entry = 0; entry < std::ssize(function.entries); ++entry) {
      const graph::Nodes& inputs = function.entries[entry].definition->inputs;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (note(inputs[i], function.inputs(entry)[i])) reads[entry] = true;
      }
    }
    for (std::size_t i = 0; i < roots.size(); ++i) {
      if (note(roots[i], function.results[i])) readers.push_back(roots[i]);
    }
  }

  bool is_better_evaluated() const {
    std::int64_t lent_bytes = 0;
    for (const auto& [buffer, nodes] : leaves) lent_bytes += buffer->bytes;
    std::int64_t bytes = 0;
    for (const NodePtr& reader : readers) {
      if (reader->definition()->is_traced) return false;
      bytes = saturating_add(bytes, saturating_mul(reader->size, itemsize(reader->dtype)));
    }
    return bytes < lent_bytes;
  }

  void move_to_copies() const {
    for (const auto& [buffer, nodes] : leaves) {
      const graph::Stored copy = exec::copy_of(
          graph::make_node({buffer->bytes}, uint8, buffer->device, graph::Stored{buffer, 0, {1}}));
      for (const NodePtr& node : nodes) {
        const graph::DefinitionPtr old = node->definition();
        const graph::Stored& place = *old->as<graph::Stored>();
        // Another thread may have evaluated it.
        if (place.buffer != buffer) continue;
        node->redefine(old, {copy.buffer, copy.byte_offset + place.byte_offset, place.strides});
      }
    }
  }
};

}  // namespace

void Loan::add(const Tensor& borrowed) {
  const graph::DefinitionPtr definition = Handle::node(borrowed)->definition();
  if (const auto* stored = definition->as<graph::Stored>()) buffers_.push_back(stored->buffer);
}

void Loan::end(const std::vector<Tensor>& survivors) {
  if (!survivors.empty() && !buffers_.empty()) {
    const LoanUses uses(survivors, buffers_);
    if (uses.is_better_evaluated()) {
      exec::evaluate(uses.readers);
    } else {
      uses.move_to_copies();
    }
  }
  buffers_.clear();
}

void Loan::abandon(const std::vector<Tensor>& survivors) {
  if (!buffers_.empty()) LoanUses(survivors, buffers_).move_to_copies();
  buffers_.clear();
}

}  // namespace tilery
