// Finds matrices that BLAS can follow among the axes of a contraction, and copies what has none.
#include <algorithm>
#include <optional>

#include "core/checked.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/call.h"
#include "ops/contraction/labelled.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using linalg::Gemm;
using linalg::ProductLoop;

/// Where axes do not merge, the last makes the matrix and the others a batch. Below this
/// extent, a copy in which they do merge is faster.
constexpr std::int64_t min_partial_extent = 16;

/// Where the elements of an operand lie.
struct Placed {
  const std::byte* first = nullptr;
  Labels labels;
  Shape shape;
  Strides strides;

  /// A loop over `label` that moves in this operand by `ProductLoop::*stride`.
  void describe(Label label, ProductLoop& loop, std::int64_t ProductLoop::* stride) const {
    const auto axis = std::ranges::find(labels, label) - labels.begin();
    if (axis == std::ssize(labels) || shape[axis] == 1) return;
    loop.extent = shape[axis];
    loop.*stride = strides[axis];
  }
};

class MatrixProduct {
 public:
  MatrixProduct(Workspace& workspace, const Roles& roles, Labelled a, Labelled b)
      : workspace_(workspace),
        roles_(roles),
        dtype_(a.tensor.dtype()),
        operands_{std::move(a), std::move(b)} {}

  Tensor run(const Labels& result) {
    a_ = read(operands_[0]);
    b_ = read(operands_[1]);
    const Placed stored_a = a_;
    const Placed stored_b = b_;
    const Placed packed_a = row_major(roles_.batch, roles_.rows, roles_.summed);
    const Placed packed_b = row_major(roles_.batch, roles_.summed, roles_.columns);
    const Placed packed_c = row_major(roles_.batch, roles_.rows, roles_.columns);
    const Placed wanted_c = row_major(result, {}, {});
    // Each bit packs one of the three, the cheapest first. With all of them, BLAS can follow.
    std::optional<Gemm> gemm;
    const bool is_a_smaller = operands_[0].tensor.size() < operands_[1].tensor.size();
    for (unsigned packing = 0; !gemm; ++packing) {
      a_ = (packing & (is_a_smaller ? 2U : 4U)) != 0 ? packed_a : stored_a;
      b_ = (packing & (is_a_smaller ? 4U : 2U)) != 0 ? packed_b : stored_b;
      c_ = (packing & 1U) != 0 ? packed_c : wanted_c;
      gemm = find_matrices();
    }
    gemm->a = a_.first != nullptr ? a_.first : pack(operands_[0], a_);
    gemm->b = b_.first != nullptr ? b_.first : pack(operands_[1], b_);
    if (gemm->c_layout()->is_transposed) gemm = gemm->transposed();
    return Labelled{product(*gemm), c_.labels}.arranged(result).tensor;
  }

 private:
  Placed read(const Labelled& x) {
    Workspace::Input input = workspace_.read(x.tensor);
    return {input.first, x.labels, x.tensor.shape(), std::move(input.strides)};
  }

  const std::byte* pack(const Labelled& x, const Placed& as) {
    return workspace_.copy(x.arranged(as.labels).tensor).first;
  }

  /// Memory that is yet to be allocated.
  Placed row_major(const Labels& outer, const Labels& middle, const Labels& inner) const {
    Placed placed{nullptr, join_labels(join_labels(outer, middle), inner), {}, {}};
    for (const Label label : placed.labels) {
      placed.shape.push_back(std::max(operands_[0].extent(label), operands_[1].extent(label)));
    }
    placed.strides = row_major_strides(placed.shape);
    return placed;
  }

  /// Neighbours are merged where all three operands allow it.
  std::vector<ProductLoop> loops_over(const Labels& labels) const {
    std::vector<ProductLoop> loops;
    for (const Label label : labels) {
      ProductLoop loop;
      a_.describe(label, loop, &ProductLoop::a);
      b_.describe(label, loop, &ProductLoop::b);
      c_.describe(label, loop, &ProductLoop::c);
      if (!loops.empty() && loops.back().a == loop.a * loop.extent &&
          loops.back().b == loop.b * loop.extent && loops.back().c == loop.c * loop.extent) {
        loop.extent *= loops.back().extent;
        loops.pop_back();
      }
      loops.push_back(loop);
    }
    return loops;
  }

  /// Gives the last loop over `labels` to `side`, and the others to the batch.
  bool find_side(const Labels& labels, ProductLoop& side, Gemm& gemm) const {
    const auto loops = loops_over(labels);
    if (loops.empty()) return true;
    side = loops.back();
    gemm.batches.insert(gemm.batches.end(), loops.begin(), loops.end() - 1);
    return loops.size() == 1 || side.extent >= min_partial_extent;
  }

  bool suits_device(const Gemm& gemm) const {
    const auto is_aligned = [&](const Placed& x) {
      return reinterpret_cast<std::uintptr_t>(x.first) % itemsize(dtype_) == 0;
    };
    return is_aligned(a_) && is_aligned(b_) && library_.suits(gemm);
  }

  std::optional<Gemm> find_matrices() const {
    const auto summed = loops_over(roles_.summed);
    Gemm gemm{.dtype = dtype_, .summed = summed[0], .batches = loops_over(roles_.batch)};
    const bool is_found = summed.size() == 1 && find_side(roles_.rows, gemm.rows, gemm) &&
                          find_side(roles_.columns, gemm.columns, gemm) && gemm.a_layout() &&
                          gemm.b_layout() && gemm.c_layout() && suits_device(gemm);
    return is_found ? std::optional(std::move(gemm)) : std::nullopt;
  }

  Tensor product(Gemm gemm) {
    const bool has_vector = gemm.rows.extent == 1 || gemm.columns.extent == 1;
    const std::int64_t run = has_vector ? library_.preferences.products.vector_run
                                        : library_.preferences.products.matrix_run;
    const std::int64_t terms = gemm.summed.extent;
    if (terms / 2 < run) {
      const Workspace::Output output = workspace_.allocate(c_.shape, dtype_);
      gemm.c = output.first;
      multiply(gemm);
      return output.tensor;
    }
    const ProductLoop runs{terms / run, gemm.summed.a * run, gemm.summed.b * run,
                           element_count(c_.shape)};
    const Workspace::Output sums = workspace_.allocate({ceil_div(terms, run), runs.c}, dtype_);
    gemm.c = sums.first;
    Gemm rest = gemm;
    rest.advance(runs, runs.extent);
    rest.summed.extent = terms % run;
    gemm.summed.extent = run;
    gemm.batches.push_back(runs);
    multiply(gemm);
    rest.starts_buffer = false;
    if (rest.summed.extent > 0) multiply(rest);
    return reshape(sum(sums.tensor, {.axes = 0}), c_.shape);
  }

  void multiply(Gemm gemm) {
    gemm.whole_count = gemm.batch_count();
    workspace_.queue([&] { library_.multiply(gemm); });
  }

  Workspace& workspace_;
  const kernels::Library& library_ = kernels::library_of(workspace_.device());
  const Roles& roles_;
  DType dtype_;
  Labelled operands_[2];
  Placed a_;
  Placed b_;
  Placed c_;
};

}  // namespace

Tensor contract_as_matrices(std::string_view operation, const Labelled& a, const Labelled& b,
                            const Roles& roles, const Labels& result, const Shape& shape) {
  auto routine = [roles, result, a_labels = a.labels, b_labels = b.labels](
                     Workspace& workspace, const std::vector<Tensor>& inputs) {
    MatrixProduct product(workspace, roles, {inputs[0], a_labels}, {inputs[1], b_labels});
    return std::vector{product.run(result)};
  };
  return make_call(operation, {a.tensor, b.tensor}, {{shape, a.tensor.dtype()}},
                   std::move(routine))[0];
}

}  // namespace tilery::ops
