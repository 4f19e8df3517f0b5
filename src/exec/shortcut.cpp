#include "exec/shortcut.h"

#include <array>
#include <string>
#include <unordered_map>

#include "core/shape.h"
#include "exec/devices.h"
#include "exec/plan_cache.h"
#include "exec/run.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

/// A triangular loop has one for each length.
constexpr std::size_t max_shortcuts = 1 << 14;

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

using Shortcuts =
    std::unordered_map<std::string, std::shared_ptr<const Shortcut>, TextHash, std::equal_to<>>;

/// Memory that is only planned.
Tensor stand_in(const Layout& layout, DType dtype) {
  const auto [before, bytes] = byte_span(layout.shape(), layout.strides(), dtype);
  const auto buffer = std::make_shared<runtime::Buffer>();
  buffer->bytes = bytes;
  return graph::Handle::wrap(graph::make_node(layout.shape(), dtype, Device::cpu(),
                                              graph::Stored{buffer, before, layout.strides()}));
}

}  // namespace

std::shared_ptr<const Shortcut> Shortcut::of(Function function, DType dtype, const Layout& a,
                                             const Layout& b) {
  SmallVector<std::int64_t, 16> words;
  words.push_back(reinterpret_cast<std::intptr_t>(function));
  words.push_back(a.rank() * dtype_count + static_cast<int>(dtype));
  for (const Layout* layout : {&a, &b}) {
    for (const auto& [extent, stride] : layout->axes()) words.append(std::array{extent, stride});
  }
  const std::string_view key(reinterpret_cast<const char*>(words.data()),
                             std::span(words).size_bytes());
  static constinit Shortcuts* known = nullptr;
  if (known == nullptr) known = new Shortcuts;
  if (const auto found = known->find(key); found != known->end()) return found->second;
  auto made = make(function, dtype, a, b);
  if (known->size() >= max_shortcuts) known->clear();
  known->emplace(key, made);
  return made;
}

std::shared_ptr<const Shortcut> Shortcut::make(Function function, DType dtype, const Layout& a,
                                               const Layout& b) {
  const std::array operands{stand_in(a, dtype), stand_in(b, dtype)};
  const Tensor result = function(operands[0], operands[1]);
  const graph::Function program({&graph::Handle::node(result), 1});
  if (!program.is_fusable() || result.size() == 0) return nullptr;

  const runtime::Work work;
  const runtime::Backend& backend = backend_of(Device::cpu());
  const plan::Job job(program, {}, backend.pointer_alignment());
  plan::Job::List<std::uint64_t> scalars{std::span(job.scalars)};
  const auto made = std::make_shared<Shortcut>();
  made->result_layout = Layout::packed(result.shape());
  made->result_dtype = result.dtype();
  made->plan_ = loaded_plan(job, backend, scalars);
  made->scalars_.assign(scalars.begin(), scalars.end());
  for (const auto& [buffer, byte_offset] : job.buffers) {
    Anchor& anchor = made->anchors_.emplace_back(Anchor{2, 0});
    for (int operand = 0; operand < 2 && buffer != nullptr; ++operand) {
      const graph::DefinitionPtr definition = graph::Handle::node(operands[operand])->definition();
      const auto& place = *definition->as<graph::Stored>();
      if (place.buffer == *buffer) anchor = {operand, byte_offset - place.byte_offset};
    }
  }
  return made;
}

void Shortcut::run(const std::byte* a, const std::byte* b, std::byte* result) const {
  const std::array firsts{const_cast<std::byte*>(a), const_cast<std::byte*>(b), result};
  Pointers pointers;
  for (const auto& [owner, byte_offset] : anchors_) pointers.push_back(firsts[owner] + byte_offset);
  run_plan(*plan_, backend_of(Device::cpu()), pointers, scalars_);
}

}  // namespace tilery::exec
