#include "ops/call.h"

#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/lazy.h"
#include "exec/loans.h"
#include "ops/build.h"
#include "runtime/mapping.h"

namespace tilery::ops {

Workspace::Workspace(Device device) : device_(device) {}

void Workspace::read_files_in_place(const std::vector<Tensor>& inputs,
                                    const std::function<void()>& work) {
  for (const Tensor& x : inputs) {
    const graph::DefinitionPtr definition = graph::Handle::node(x)->definition();
    // A routine trusts the indices and masks that it has checked or counted, so those are copied.
    if (!definition->is_in_users_file() || kind_of(x.dtype()) < Kind::real) continue;
    files_.push_back(buffers_.emplace_back(definition->as<graph::Stored>()->buffer).get());
  }
  runtime::read_unchanged(files_, work);
}

const runtime::Backend& Workspace::backend() const { return exec::backend_of(device_); }

Workspace::Input Workspace::read(const Tensor& x) {
  graph::Stored stored = exec::stored_in_place(graph::Handle::node(x));
  if (runtime::is_users_file(*stored.buffer) &&
      std::ranges::count(files_, stored.buffer.get()) == 0) {
    stored = exec::copy_of(graph::Handle::node(x));
  }
  buffers_.push_back(stored.buffer);
  return {stored.first(), std::move(stored.strides)};
}

const std::byte* Workspace::read_row_major(const Tensor& x) {
  const Input input = read(x);
  return is_row_major(x.shape(), input.strides) ? input.first : copy(x).first;
}

Workspace::Output Workspace::copy(const Tensor& x, std::int64_t spare) {
  if (spare > 0) {
    Output output = allocate(x.shape(), x.dtype(), spare);
    exec::write(graph::Handle::node(x), exec::stored(graph::Handle::node(output.tensor)));
    return output;
  }
  const graph::Stored stored = exec::copy_of(graph::Handle::node(x));
  buffers_.push_back(stored.buffer);
  return {make_stored(stored.buffer, 0, x.dtype(), x.shape(), stored.strides), stored.first()};
}

Workspace::Output Workspace::allocate(const Shape& shape, DType dtype, std::int64_t spare) {
  std::byte* const first = scratch(checked_add(byte_count(shape, dtype), spare * itemsize(dtype)));
  return {make_stored(buffers_.back(), 0, dtype, shape, row_major_strides(shape)), first};
}

std::byte* Workspace::scratch(std::int64_t bytes) {
  return buffers_.emplace_back(backend().allocate(std::max<std::int64_t>(bytes, 1)))->data;
}

void Workspace::queue(const std::function<void()>& work) {
  exec::use_buffers(backend(), buffers_, work);
}

std::vector<Tensor> make_call(std::string_view operation, const std::vector<Tensor>& inputs,
                              const std::vector<ResultType>& results, Routine routine) {
  const auto nodes = nodes_on_one_device(operation, inputs);
  const Device device = nodes[0]->device;
  const auto shared = std::make_shared<graph::Invocation>();
  shared->operation = operation;
  shared->run = [device, routine = std::move(routine)](const std::vector<Tensor>& operands) {
    Workspace workspace(device);
    std::vector<Tensor> given;
    workspace.read_files_in_place(operands, [&] { given = routine(workspace, operands); });
    return given;
  };
  std::vector<Tensor> tensors;
  for (const auto& [shape, dtype] : results) {
    check_shape(operation, shape);
    auto node = graph::make_node(shape, dtype, device, graph::Closure{shared},
                                 graph::Nodes(std::span(nodes)));
    shared->results.emplace_back(node);
    tensors.push_back(graph::Handle::wrap(std::move(node)));
  }
  for (const Tensor& tensor : tensors) exec::record(graph::Handle::node(tensor));
  return tensors;
}

}  // namespace tilery::ops
