#pragma once

#include "tilery/kernel/tile.h"

// The parameters of a kernel around a user's tile function. Every field is a whole number of words,
// which kernels/custom/gpu.cpp writes in this order.
namespace tilery::tile_launch {

using kernel::Piece;
using kernel::Tile;
using kernel::detail::Border;
using kernel::detail::OperandAxis;

/// `Rank` elements, and one unused so that there may be none.
template <class T, int Rank>
using Axes = T[Rank + 1];

template <class T>
struct Number {
  long words[2];

  TILERY_DEVICE T get() const {
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }
};

template <int Rank>
struct Tiling {
  long count;
  Axes<long, Rank> domain;
  Axes<long, Rank> shape;

  TILERY_DEVICE long first() const { return blockIdx.x; }

  /// The work-group's next tile. It may reuse the shared memory of the last one.
  TILERY_DEVICE long after(long number) const {
    if (count - number <= gridDim.x) return count;
    __syncthreads();
    return number + gridDim.x;
  }

  TILERY_DEVICE Tile<Rank> locate(long number) const {
    Tile<Rank> tile{};
    TILERY_UNROLL
    for (int axis = Rank - 1; axis >= 0; --axis) {
      const long tiles = kernel::tile_count(domain[axis], shape[axis]);
      tile.pieces[axis] = kernel::tile_at(domain[axis], shape[axis], number % tiles);
      number /= tiles;
    }
    return tile;
  }
};

/// Tiles cut the first `Cut` of the `Rank` axes that the function sees.
template <class T, int Rank, int Cut, Border Beyond>
struct Operand {
  T* first;
  /// For an output that has an entry for each tile.
  long tile_stride;
  Number<T> constant;
  Axes<OperandAxis, Rank> axes;

  template <int DomainRank>
  TILERY_DEVICE kernel::OutputView<T, Rank> output(const Tile<DomainRank>& tile,
                                                   long number) const {
    kernel::OutputView<T, Rank> view{};
    view.origin = first + number * tile_stride;
    cut(view, tile);
    return view;
  }

  template <int DomainRank>
  TILERY_DEVICE kernel::InputView<T, Rank> input(const Tile<DomainRank>& tile) const {
    kernel::InputView<T, Rank> view{};
    view.origin = first;
    cut(view, tile);
    if constexpr (Beyond != Border::clipped) {
      view.padding.border = Beyond;
      view.padding.value = constant.get();
      TILERY_UNROLL
      for (int axis = 0; axis < Rank; ++axis) {
        view.padding.is_reached |= axes[axis].is_passed_by(piece(tile, axis));
        view.padding.places[axis] = {piece(tile, axis).offset, axes[axis].extent};
      }
    }
    return view;
  }

  template <int DomainRank>
  TILERY_DEVICE Piece<long> piece(const Tile<DomainRank>& tile, int axis) const {
    return axis < Cut ? tile.pieces[axis] : Piece<long>{0, axes[axis].extent};
  }

  template <class View, int DomainRank>
  TILERY_DEVICE void cut(View& view, const Tile<DomainRank>& tile) const {
    TILERY_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      view.origin += piece(tile, axis).offset * axes[axis].stride;
      view.axes[axis] = axes[axis].slice(piece(tile, axis), Beyond);
    }
  }
};

}  // namespace tilery::tile_launch
