#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "graph/node.h"
#include "runtime/backend.h"

// Operations with kernels of their own, or a vendor's, as nodes of the graph.
namespace tilery::ops {

struct ResultType {
  Shape shape;
  DType dtype;
};

/// What a routine works with. Pointers are in the memory of `device()`, and hold until it returns.
class Workspace {
 public:
  struct Input {
    const std::byte* first = nullptr;
    /// In elements; they may be 0 or negative.
    Strides strides;
  };
  /// A row-major tensor that nobody else has seen, so its memory may still be written.
  struct Output {
    Tensor tensor;
    std::byte* first = nullptr;
  };

  explicit Workspace(Device device);

  Device device() const { return device_; }
  const runtime::Backend& backend() const;

  /// Calls `work`, in which `read` need not copy the inputs that were left on disk.
  void read_files_in_place(const std::vector<Tensor>& inputs, const std::function<void()>& work);

  // These four take no empty tensor.
  /// Evaluates `x` if it is pending, and copies nothing that is in memory.
  Input read(const Tensor& x);
  const std::byte* read_row_major(const Tensor& x);
  /// Computes `x` straight into new memory, for a routine that works in place.
  Output copy(const Tensor& x, std::int64_t spare = 0);
  /// Uninitialised. `spare` more elements may be read after its end.
  Output allocate(const Shape& shape, DType dtype, std::int64_t spare = 0);

  std::byte* scratch(std::int64_t bytes);

  /// Calls `work`, which queues kernels on what has been read, and keeps the terms of borrowed
  /// memory. Only GPU work needs it.
  void queue(const std::function<void()>& work);

 private:
  Device device_;
  std::vector<runtime::BufferPtr> buffers_;
  std::vector<const runtime::Buffer*> files_;
};

/// Gives tensors of the announced types, stored or pending, with any strides. Inputs may be empty.
using Routine =
    std::function<std::vector<Tensor>(Workspace& workspace, const std::vector<Tensor>& inputs)>;

/// Pending results of `routine`, which runs when one of them is first needed; never if all are
/// empty. It must hold no tensor: all that it reads comes through `inputs`, of which there is at
/// least one. `operation` is a literal.
std::vector<Tensor> make_call(std::string_view operation, const std::vector<Tensor>& inputs,
                              const std::vector<ResultType>& results, Routine routine);

}  // namespace tilery::ops
