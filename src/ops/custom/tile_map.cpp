#include "tilery/tile_map.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "exec/tape.h"
#include "graph/view.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/custom/tile_job.h"
#include "ops/transforms/rules.h"
#include "runtime/supervision.h"
#include "tilery/creation.h"
#include "tilery/evaluation.h"

namespace tilery {
namespace {

/// A slice may be kept while its file changes. And a GPU loads a complex number whole, of which a
/// lender may have aligned only the parts.
plan::Array read_for_user(plan::Lowering& lowering, const Tensor& x) {
  if (x.size() == 0) return {};
  const plan::Array array = lowering.read(x);
  const bool is_usable =
      !graph::Handle::node(array.tensor)->definition()->is_in_users_file() &&
      (!lowering.backend().needs_alignment() || array.first.is_aligned_to(itemsize(x.dtype())));
  return is_usable ? array : lowering.copy(x);
}

/// `places` are those of the inputs and then the outputs.
custom::Job placed(custom::Job job, std::span<const plan::Place> places, const plan::Frame& frame) {
  auto next = places.begin();
  for (auto* side : {&job.inputs, &job.outputs}) {
    for (custom::TileOperand& operand : *side) {
      operand.buffer = frame.owner(*next);
      operand.first = frame.at(*next++);
    }
  }
  return job;
}

/// Its operands are the inputs and its results the outputs. A token whose value means nothing
/// follows both, so that code with no inputs or no outputs makes a call too.
struct TileMap final : ops::Operator {
  custom::Job job;
  custom::Kernel kernel;

  TileMap(custom::Job job, custom::Kernel kernel)
      : job(std::move(job)), kernel(std::move(kernel)) {}

  std::string_view name() const override { return "tile_map"; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("domain", job.tiling.domain);
    attributes.add("tile", job.tiling.tile);
  }
  bool runs_users_code() const override { return true; }

  graph::Types result_types(std::span<const graph::Type> /*operands*/) const override {
    graph::Types types;
    for (const custom::TileOperand& output : job.outputs)
      types.push_back({output.shape, output.dtype});
    types.push_back({{}, bool_});
    return types;
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    custom::Job unplaced = job;
    std::vector<plan::Place> places;
    const auto place = [&](custom::TileOperand& operand, const plan::Array& array) {
      for (std::size_t i = 0; i < array.strides.size(); ++i)
        operand.axes[i].stride = array.strides[i];
      places.push_back(array.first);
    };
    lowering.store({operands.begin(), operands.end() - 1});
    for (std::size_t i = 0; i < job.inputs.size(); ++i) {
      place(unplaced.inputs[i], read_for_user(lowering, operands[i]));
    }
    std::vector<Tensor> results;
    for (custom::TileOperand& output : unplaced.outputs) {
      const plan::Array array =
          element_count(output.shape) > 0
              ? lowering.allocate(output.shape, output.dtype)
              : plan::Array{zeros(output.shape, {output.dtype, lowering.device()}), {}, {}};
      place(output, array);
      results.push_back(array.tensor);
    }
    results.push_back(lowering.allocate({}, bool_).tensor);
    lowering.launch(name(), [kernel = kernel, unplaced = std::move(unplaced),
                             places = std::move(places)](const plan::Frame& frame) {
      kernel(placed(unplaced, places, frame));
      // Whoever has kept a slice could still write there.
      for (const auto& output : std::span(places).last(unplaced.outputs.size()))
        frame.reclaim(output);
    });
    return results;
  }
};

bool is_traced(const std::vector<TileInput>& inputs) {
  return std::ranges::any_of(inputs, [](const TileInput& input) {
    return graph::Handle::node(input.tensor)->definition()->is_traced;
  });
}

/// Only the inputs are streamed: the call itself keeps to no memory limit.
std::vector<Tensor> call_at_once(const graph::OperatorPtr& op, std::vector<Tensor> operands) {
  const auto inputs = std::span(operands).first(operands.size() - 1);
  // Evaluating a borrowed input would copy it.
  graph::Nodes pending;
  for (const Tensor& x : inputs) {
    const graph::NodePtr& node = graph::Handle::node(x);
    if (node->definition()->as<graph::Stored>() == nullptr) pending.push_back(node);
  }
  exec::evaluate(pending);
  for (Tensor& x : inputs) {
    const graph::NodePtr node = graph::Handle::node(x);
    if (!node->definition()->is_in_users_file()) continue;
    x = graph::Handle::wrap(graph::make_alias(*node, node->shape, exec::copy_of(node)));
  }
  const auto scope = exec::Scope::current(operands[0].device());
  std::optional<exec::Scope::Pause> in_memory;
  if (scope) in_memory.emplace(*scope);
  std::vector<Tensor> results = [&] {
    // No evaluation that the user's code starts may find the call pending, and run it again.
    const exec::tape::Off unlisted;
    return ops::make_call(op, operands);
  }();
  eval(results);
  return results;
}

std::vector<Tensor> map_tiles(const custom::Code& code, const std::vector<TileInput>& inputs,
                              const std::vector<TileOutput>& outputs, const TileOptions& options,
                              Device usual) {
  const Device device = options.device.value_or(inputs.empty() ? usual : inputs[0].tensor.device());
  std::vector<Tensor> operands;
  for (const TileInput& input : inputs) {
    ops::check_same_device("tile_map", device, input.tensor.device());
    operands.push_back(input.tensor);
  }
  const kernels::Library& library = kernels::library_of(device);
  if (!library.runs(code)) {
    fail<ValueError>("tile_map: {}, and the operands are on {}",
                     std::holds_alternative<CudaKernel>(code) ? "a CudaKernel runs on a GPU"
                                                              : "a function runs on the CPU",
                     to_string(device));
  }
  custom::Job job = ops::tile_job(inputs, outputs, options, device);
  const bool is_pending = is_traced(inputs);
  const runtime::Work work;
  custom::Kernel kernel = library.compile(job, code);
  std::vector<Tensor> results;
  if (element_count(job.tiling.domain) == 0) {
    for (const auto& output : job.outputs)
      results.push_back(zeros(output.shape, {output.dtype, device}));
    return results;
  }
  operands.push_back(zeros({}, {bool_, device}));
  const auto call = std::make_shared<TileMap>(std::move(job), std::move(kernel));
  results = is_pending ? ops::make_call(call, operands) : call_at_once(call, operands);
  results.pop_back();
  return results;
}

}  // namespace

const UntypedView& HostTile::checked(bool is_output, int number, DType dtype, int rank) const {
  const auto& slices = is_output ? outputs : inputs;
  const char* kind = is_output ? "output" : "input";
  if (number < 0 || number >= std::ssize(slices)) {
    fail<IndexError>("tile_map: there is no {} {} among {}", kind, number, slices.size());
  }
  const UntypedView& slice = slices[number];
  if (slice.dtype != dtype) {
    fail<TypeError>("tile_map: {} {} is {}, not {}", kind, number, name(slice.dtype), name(dtype));
  }
  if (std::ssize(slice.axes) != rank) {
    fail<ShapeError>("tile_map: the slice of {} {} has rank {}, not {}", kind, number,
                     slice.axes.size(), rank);
  }
  return slice;
}

std::vector<Tensor> tile_map(const std::function<void(const HostTile&)>& function,
                             const std::vector<TileInput>& inputs,
                             const std::vector<TileOutput>& outputs, const TileOptions& options) {
  if (!function) fail<ValueError>("tile_map: the function is empty");
  // A copy would not share the function's state, so only a call that outlives it gets one.
  const auto held = is_traced(inputs) ? function : custom::HostFunction(std::cref(function));
  return map_tiles(held, inputs, outputs, options, Device::cpu());
}

std::vector<Tensor> tile_map(const CudaKernel& kernel, const std::vector<TileInput>& inputs,
                             const std::vector<TileOutput>& outputs, const TileOptions& options) {
  return map_tiles(kernel, inputs, outputs, options, Device::cuda());
}

void check_kernel(const CudaKernel& kernel, const std::vector<TileInput>& inputs,
                  const std::vector<TileOutput>& outputs, const TileOptions& options,
                  int architecture) {
  const custom::Job job = ops::tile_job(inputs, outputs, options, Device::cuda());
  const runtime::Work work;
  custom::check_for_gpu(job, kernel, architecture);
}

}  // namespace tilery
