#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tilery/kernel/tile.h"
#include "tilery/views.h"

// Your own code, once for each tile of a domain. See docs/custom-kernels.md.
namespace tilery {

/// Its shape begins with the domain's, and a tile gets all of any further axes.
struct TileInput {
  Tensor tensor;
  /// How far a tile reads past itself: one width for each axis of the domain, or one for all.
  std::vector<PadWidth> halo{};
  /// What lies beyond the tensor. With `std::nullopt` the halo is clipped there.
  std::optional<PadOptions> border = PadOptions{};
  /// Every tile gets the whole tensor, which may then have any shape.
  bool whole = false;
};

struct TileOutput {
  DType dtype = float64;
  /// Further axes, after those of the domain.
  Shape inner_shape{};
  /// The leading axes count tiles instead of elements, and a tile sees only the inner ones.
  bool per_tile = false;
  /// Without this, what the function does not write is left as memory happened to be.
  bool zeroed = true;
};

struct TileOptions {
  /// One extent for each axis of the domain. By default chosen from the domain and the device.
  std::optional<Shape> tile{};
  /// By default the shape of the first input that is not `whole`.
  std::optional<Shape> domain{};
  /// By default that of the inputs; without any, the CPU for a function and cuda:0 for a kernel.
  std::optional<Device> device{};
};

/// A tile's slice of an operand, for code that learns dtype and rank at run time.
struct UntypedView {
  /// The element whose indices are all 0. That of an input must not be written.
  void* data = nullptr;
  DType dtype = float64;
  std::vector<kernel::SliceAxis> axes;
  /// A copy keeps the memory alive. Once `tile_map` has returned, writes to it change no tensor.
  std::shared_ptr<const void> owner;
};

/// A tile on the CPU. It and its views are valid until the function returns.
struct TILERY_API HostTile {
  /// The (offset, size) along each axis of the domain.
  std::vector<kernel::Piece<std::int64_t>> pieces;
  std::vector<UntypedView> inputs;
  std::vector<UntypedView> outputs;

  std::int64_t offset(int axis) const { return pieces[axis].offset; }
  std::int64_t size(int axis) const { return pieces[axis].size; }

  /// Both refuse a number, a dtype or a rank that is not the operand's.
  template <Element T, int Rank>
  kernel::InputView<T, Rank> input(int number) const {
    return typed<kernel::InputView<T, Rank>, T>(checked(false, number, dtype_of<T>, Rank));
  }
  template <Element T, int Rank>
  kernel::OutputView<T, Rank> output(int number) const {
    return typed<kernel::OutputView<T, Rank>, T>(checked(true, number, dtype_of<T>, Rank));
  }

 private:
  const UntypedView& checked(bool is_output, int number, DType dtype, int rank) const;

  template <class View, class T>
  static View typed(const UntypedView& slice) {
    View view{};
    view.origin = static_cast<T*>(slice.data);
    std::copy(slice.axes.begin(), slice.axes.end(), view.axes);
    return view;
  }
};

/// Evaluates the inputs together, calls `function` for each tile, on several threads and in no
/// order, and returns the outputs. If it throws, tiles that have not begun are skipped and the
/// exception leaves here. It may call Tilery.
TILERY_API std::vector<Tensor> tile_map(const std::function<void(const HostTile&)>& function,
                                        const std::vector<TileInput>& inputs,
                                        const std::vector<TileOutput>& outputs,
                                        const TileOptions& options = {});

/// CUDA C++ with a `__device__` function that a whole work-group calls for each tile, as
/// `name(kernel::Tile<Rank>, kernel::InputView<T, Rank>..., kernel::OutputView<T, Rank>...,
/// scalars...)`.
struct CudaKernel {
  std::string source;
  /// It may be qualified, and may name a template whose arguments the call deduces.
  std::string name;
  /// Passed at run time, as `bool`, `long`, `unsigned long`, `double` or `double2`.
  std::vector<Scalar> scalars{};
  int group_size = 256;
  /// The size of the source's `extern __shared__` array.
  int shared_bytes = 0;
};

/// The same on a GPU, which may still be at work on return. A ValueError carries the compiler's
/// messages; a TypeError says that the function does not take these operands.
TILERY_API std::vector<Tensor> tile_map(const CudaKernel& kernel,
                                        const std::vector<TileInput>& inputs,
                                        const std::vector<TileOutput>& outputs,
                                        const TileOptions& options = {});

/// Throws what `tile_map` would for the source on sm_`architecture`, and runs nothing. It needs
/// NVRTC but no GPU, and the inputs may be on any device.
TILERY_API void check_kernel(const CudaKernel& kernel, const std::vector<TileInput>& inputs,
                             const std::vector<TileOutput>& outputs,
                             const TileOptions& options = {}, int architecture = 90);

}  // namespace tilery
