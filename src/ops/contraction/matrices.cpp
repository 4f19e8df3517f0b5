// Finds matrices that BLAS can follow among the axes of a contraction, and copies what has none.
#include <algorithm>
#include <bit>
#include <optional>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/contraction/labelled.h"
#include "ops/contraction/product.h"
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
  /// Nowhere if it is yet to be allocated.
  plan::Place first;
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

/// `contract` of two operands of one dtype, by matrix kernels.
struct MatrixProduct final : Product {
  std::string_view operation;
  Labels a;
  Labels b;
  Labels result;
  Roles roles;
  /// The terms that the kernels add at a time, or 0 for all. `sum` adds up such runs.
  std::int64_t run = 0;
  /// The steps of `roles.batch` in the whole problem, for which kernels are chosen.
  std::int64_t batch = 1;

  std::string_view name() const override { return operation; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("a", a);
    attributes.add("b", b);
    attributes.add("result", result);
    attributes.add("summed", roles.summed);
    if (run > 0) attributes.add("run", run);
    if (batch > 1) attributes.add("batch", batch);
  }

  graph::Types result_types(std::span<const graph::Type> operands) const override {
    Shape shape;
    shape.reserve(result.size());
    for (const Label label : result) {
      shape.push_back(
          std::max(extent_of(label, a, operands[0].shape), extent_of(label, b, operands[1].shape)));
    }
    return {{std::move(shape), operands[0].dtype}};
  }

  int batch_rank(std::span<const graph::Type> operands) const override {
    // The order in which `sum` adds the runs depends on how many results there are.
    if (run > 0) return 0;
    const std::size_t most = std::min({a.size(), b.size(), result.size()});
    std::size_t rank = 0;
    while (rank < most && a[rank] == result[rank] && b[rank] == result[rank] &&
           operands[0].shape[rank] == operands[1].shape[rank]) {
      ++rank;
    }
    return static_cast<int>(rank);
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override;
  std::array<Labels, 3> labels(int /*rank*/) const override { return {a, b, result}; }
};

class MatrixSearch {
 public:
  MatrixSearch(plan::Lowering& lowering, const MatrixProduct& product,
               const std::vector<Tensor>& operands)
      : lowering_(lowering),
        product_(product),
        dtype_(operands[0].dtype()),
        operands_{{operands[0], product.a}, {operands[1], product.b}} {}

  Tensor finish() && {
    const Labels& result = product_.result;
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
    pack(operands_[0], a_);
    pack(operands_[1], b_);
    if (gemm->c_layout()->is_transposed) {
      gemm = gemm->transposed();
      std::swap(a_, b_);
    }
    return Labelled{product(*gemm), c_.labels}.arranged(result).tensor;
  }

 private:
  Placed read(const Labelled& x) {
    plan::Array input = lowering_.read(x.tensor);
    return {input.first, x.labels, x.tensor.shape(), std::move(input.strides)};
  }

  void pack(const Labelled& x, Placed& as) {
    if (as.first.slot < 0) as.first = lowering_.copy(x.arranged(as.labels).tensor).first;
  }

  Placed row_major(const Labels& outer, const Labels& middle, const Labels& inner) const {
    Placed placed{{}, joined(outer, middle, inner), {}, {}};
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
      if (loop.extent == 1) continue;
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
    return a_.first.is_aligned_to(itemsize(dtype_)) && b_.first.is_aligned_to(itemsize(dtype_)) &&
           library_.suits(gemm);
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
    const std::int64_t run = product_.run;
    if (run == 0) {
      const plan::Array output = lowering_.allocate(c_.shape, dtype_);
      c_.first = output.first;
      multiply(std::move(gemm));
      return output.tensor;
    }
    const std::int64_t terms = gemm.summed.extent;
    const ProductLoop runs{terms / run, gemm.summed.a * run, gemm.summed.b * run,
                           element_count(c_.shape)};
    const plan::Array sums = lowering_.allocate({ceil_div(terms, run), runs.c}, dtype_);
    c_.first = sums.first;
    Gemm rest = gemm;
    gemm.summed.extent = run;
    gemm.batches.push_back(runs);
    multiply(std::move(gemm));
    rest.summed.extent = terms % run;
    rest.starts_buffer = false;
    if (rest.summed.extent > 0) multiply(std::move(rest), runs);
    return reshape(lowering_.copy(sum(sums.tensor, {.axes = 0, .dtype = dtype_})).tensor, c_.shape);
  }

  /// Begins after all steps of `skipped`.
  void multiply(Gemm unplaced, const ProductLoop& skipped = {}) {
    const auto steps = element_count(row_major(roles_.batch, {}, {}).shape);
    unplaced.whole_count = unplaced.batch_count() / steps * product_.batch;
    lowering_.launch(product_.operation,
                     [&library = library_, unplaced = std::move(unplaced), skipped, a = a_.first,
                      b = b_.first, c = c_.first](const plan::Frame& frame) {
                       Gemm gemm = unplaced;
                       gemm.a = frame.at(a);
                       gemm.b = frame.at(b);
                       gemm.c = frame.at(c);
                       gemm.advance(skipped, skipped.extent);
                       library.multiply(gemm);
                     });
  }

  plan::Lowering& lowering_;
  const kernels::Library& library_ = kernels::library_of(lowering_.device());
  const MatrixProduct& product_;
  const Roles& roles_ = product_.roles;
  DType dtype_;
  Labelled operands_[2];
  Placed a_;
  Placed b_;
  Placed c_;
};

std::vector<Tensor> MatrixProduct::lower(plan::Lowering& lowering,
                                         const std::vector<Tensor>& operands) const {
  return {MatrixSearch(lowering, *this, operands).finish()};
}

/// For `MatrixProduct::run`.
std::int64_t run_for(const Labelled& a, const Labelled& b, const Roles& roles) {
  constexpr std::int64_t min_run = 256;
  const auto& wanted = kernels::library_of(a.tensor.device()).preferences.products;
  const std::int64_t terms = a.extent_of_all(roles.summed);
  const std::int64_t batch = a.extent_of_all(roles.batch);
  const DType dtype = a.tensor.dtype();
  // A vendor cuts a lone product by itself, and runs of halves would each be rounded.
  if (is_integer(dtype) || (batch > 1 && !is_half(dtype))) {
    const std::int64_t results =
        batch * a.extent_of_all(roles.rows) * b.extent_of_all(roles.columns);
    const std::int64_t runs = std::min(wanted.busy_results / results, terms / min_run);
    if (runs > 1) return terms >> (std::bit_width<std::uint64_t>(runs) - 1);
  }
  const auto run =
      roles.rows.empty() || roles.columns.empty() ? wanted.vector_run : wanted.matrix_run;
  return terms / 2 >= run ? run : 0;
}

}  // namespace

Tensor contract_as_matrices(std::string_view operation, Labelled a, Labelled b, Roles roles,
                            const Labels& result) {
  auto product = std::make_shared<MatrixProduct>();
  product->operation = operation;
  product->run = run_for(a, b, roles);
  product->batch = a.extent_of_all(roles.batch);
  product->a = std::move(a.labels);
  product->b = std::move(b.labels);
  product->result = result;
  product->roles = std::move(roles);
  return make_call(std::move(product), {std::move(a.tensor), std::move(b.tensor)})[0];
}

}  // namespace tilery::ops
