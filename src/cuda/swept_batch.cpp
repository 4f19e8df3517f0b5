#include "cuda/swept_batch.h"

#include <fmt/format.h>

#include "scalar/merging.h"

namespace tilery::cuda {
namespace {

using State = std::vector<Symbol>;

/// As `CodeWriter::call`, but the larger or smaller of two floats takes one instruction, which
/// passes over NaN. Sweeps carry NaN in their sums.
State call_in_sweep(CudaWriter& writer, const scalar::Program& program, const State& inputs) {
  using Pair = std::pair<std::string, std::string>;
  std::map<std::string, Pair> comparisons;
  const auto constant = [&](Type type, std::uint64_t bits) { return writer.constant(type, bits); };
  const auto apply = [&](Primitive primitive, Type type, std::span<const Symbol> args) {
    if (primitive == Primitive::select && type == Type::f32 && comparisons.contains(args[0].text)) {
      const Pair& compared = comparisons[args[0].text];
      const bool is_smaller = compared == Pair(args[1].text, args[2].text);
      if (is_smaller || compared == Pair(args[2].text, args[1].text)) {
        return writer.define(type, fmt::format("{}({}, {})", is_smaller ? "fminf" : "fmaxf",
                                               args[1].text, args[2].text));
      }
    }
    Symbol result = writer.apply(primitive, type, args);
    if (primitive == Primitive::less) comparisons[result.text] = {args[0].text, args[1].text};
    return result;
  };
  const auto iterate = [&](const auto& loop, auto args) { return writer.iterate(loop, args); };
  return scalar::replay(program, std::span(inputs), constant, apply, iterate);
}

/// The elements of each reduction of the pass.
std::vector<std::vector<State>> elements_of(const ir::Kernel& kernel, const ir::Pass& pass,
                                            std::span<const State> steps) {
  std::vector<std::vector<State>> elements(pass.reductions.size());
  for (const State& step : steps) {
    auto part = step.begin();
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const ir::Reduction& reduction = kernel.reductions[pass.reductions[i]];
      const auto parts = std::ssize(reduction.reducer->merge.outputs);
      for (const auto end = part + std::ssize(reduction.state); part != end; part += parts)
        elements[i].emplace_back(part, part + parts);
    }
  }
  return elements;
}

}  // namespace

State or_identity(CudaWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass,
                  const std::string& condition, State step) {
  auto part = step.begin();
  for (const int number : pass.reductions) {
    const ir::Reduction& reduction = kernel.reductions[number];
    const auto identity = writer.call(reduction.reducer->identity, {});
    for (std::size_t i = 0; i < reduction.state.size(); ++i, ++part)
      *part = writer.select({condition}, *part, identity[i % identity.size()]);
  }
  return step;
}

State merge_batch(CudaWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass,
                  std::span<const State> steps) {
  const auto call = [&](const auto& program, const State& in) { return writer.call(program, in); };
  const auto sweep = [&](const auto& program, const State& in) {
    return call_in_sweep(writer, program, in);
  };
  // Merges come first, so that their elements do not wait in registers through the sweeps.
  auto elements = elements_of(kernel, pass, steps);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const ir::Reduction& reduction = kernel.reductions[pass.reductions[i]];
    if (kernel.is_swept(reduction)) continue;
    elements[i].push_back(call(reduction.reducer->identity, {}));
    elements[i] = {scalar::merge_pairwise<State>(*reduction.reducer, elements[i], call)};
  }
  State all;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const scalar::Reducer& reducer = *kernel.reductions[pass.reductions[i]].reducer;
    all = joined(all, elements[i].size() == 1
                          ? elements[i][0]
                          : scalar::merge_in_sweeps<State>(reducer, elements[i], sweep));
  }
  return all;
}

}  // namespace tilery::cuda
