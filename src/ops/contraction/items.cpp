// Batches of small products, as scalar programs of one product each.
#include <algorithm>
#include <utility>

#include "core/checked.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/contraction/labelled.h"
#include "ops/contraction/product.h"
#include "scalar/value_ops.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using scalar::Values;

/// Multiplies the matrices in the last two axes of its operands, which have one rank, and float32,
/// float64 or complex elements.
struct SmallProduct final : Product {
  std::string_view operation;

  explicit SmallProduct(std::string_view name) : operation(name) {}

  std::string_view name() const override { return operation; }
  bool is_item_program(std::span<const graph::Type> /*operands*/) const override { return true; }
  int batch_rank(std::span<const graph::Type> operands) const override {
    return static_cast<int>(operands[0].shape.size()) - 2;
  }

  graph::Types result_types(std::span<const graph::Type> operands) const override {
    Shape shape = operands[1].shape;
    for (int axis = 0; axis < batch_rank(operands); ++axis) {
      shape[axis] = std::max(shape[axis], operands[0].shape[axis]);
    }
    shape.end()[-2] = operands[0].shape.end()[-2];
    return {{std::move(shape), operands[0].dtype}};
  }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    scalar::Tracer tracer;
    const auto matrix = [&](const graph::Type& type) {
      std::vector<Values> rows(type.shape[0]);
      for (Values& row : rows) {
        for (auto left = type.shape[1] * scalar::part_count(type.dtype); left > 0; --left) {
          row.push_back(tracer.input(scalar::part_type(type.dtype)));
        }
      }
      return rows;
    };
    const auto a = matrix(items[0]);
    const auto b = matrix(items[1]);
    Values product;
    for (const Values& row : a) std::ranges::copy(times(row, b), std::back_inserter(product));
    return tracer.finish(product);
  }

 private:
  std::array<Labels, 3> labels(int rank) const override {
    const auto with = [&](Label down, Label across) {
      return joined(count_labels(rank - 2, 3), Labels{down, across});
    };
    return {with(0, 1), with(1, 2), with(0, 2)};
  }

  /// The sum of the rows of `matrix`, each times its element of `row`. Rows are taken in order, so
  /// that few values are alive at a time.
  static Values times(std::span<const scalar::Value> row, std::span<const Values> matrix) {
    // Longer chains would round more.
    constexpr std::size_t max_chain = 8;
    const std::size_t parts = row.size() / matrix.size();
    if (matrix.size() > max_chain) {
      const std::size_t half = matrix.size() / 2;
      Values sums = times(row.first(half * parts), matrix.first(half));
      const Values rest = times(row.subspan(half * parts), matrix.subspan(half));
      for (std::size_t j = 0; j < sums.size(); ++j) sums[j] = sums[j] + rest[j];
      return sums;
    }
    Values sums(matrix[0].size(), 0);
    for (std::size_t k = 0; k < matrix.size(); ++k) {
      for (std::size_t j = 0; j < sums.size(); ++j) {
        sums[j] = fma(row[k * parts], matrix[k][j], sums[j]);
        if (parts == 1) continue;
        const scalar::Value imaginary = row[k * parts + 1];
        sums[j] = fma(j % 2 == 0 ? -imaginary : imaginary, matrix[k][j ^ 1U], sums[j]);
      }
    }
    return sums;
  }
};

/// The last labels of `side`, which index a small matrix and not the batch. It has as many as are
/// summed, as a stiffness tensor has.
Labels item_labels(const Labelled& x, Labels side, std::size_t most) {
  constexpr std::int64_t max_side = 16;
  while (side.size() > most || x.extent_of_all(side) > max_side) side.erase(side.begin());
  return side;
}

/// Whether the work on one item suits the registers, and compiles quickly.
bool is_small_product(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t own_elements,
                      DType dtype) {
  constexpr std::int64_t max_square = 8;
  constexpr std::int64_t max_dot = 16;
  constexpr std::int64_t max_multiplications = 1024;
  constexpr std::int64_t max_own_bytes = 800;
  if (std::max({m, n, k}) <= max_square) return true;
  const std::int64_t parts = scalar::part_count(dtype);
  return (m * n > 1 || k <= max_dot) && k <= max_multiplications / (m * n * parts * parts) &&
         own_elements * itemsize(dtype) <= max_own_bytes;
}

}  // namespace

std::optional<Tensor> contract_as_items(std::string_view operation, const Labelled& a,
                                        const Labelled& b, const Roles& roles,
                                        const Labels& result) {
  const DType dtype = accumulating_dtype(a.tensor.dtype());
  const std::int64_t k = a.extent_of_all(roles.summed);
  if (kind_of(dtype) < Kind::real || k <= 1 || a.tensor.size() == 0 || b.tensor.size() == 0) {
    return std::nullopt;
  }
  Labels rows = item_labels(a, roles.rows, roles.summed.size());
  const Labels columns = item_labels(b, roles.columns, roles.summed.size());
  Labels batch = result;
  std::erase_if(batch, [&](Label label) {
    return (!a.has(label) && !b.has(label)) || std::ranges::count(rows, label) > 0 ||
           std::ranges::count(columns, label) > 0;
  });
  const std::int64_t m = a.extent_of_all(rows);
  const std::int64_t n = b.extent_of_all(columns);
  // Long rows by long columns are one large product.
  const bool is_large = m * n == 1 && !roles.rows.empty() && !roles.columns.empty();
  const auto own = [&](const Labelled& x, std::int64_t side) {
    return x.extent_of_all(batch) > 1 ? saturating_mul(side, k) : 0;
  };
  if (batch.empty() || is_large ||
      !is_small_product(m, n, k, saturating_add(own(a, m), own(b, n)), dtype)) {
    return std::nullopt;
  }
  const auto& wanted = kernels::library_of(a.tensor.device()).preferences.products;
  const std::int64_t parts = scalar::part_count(dtype);
  if (m * n * k * parts * parts > wanted.max_lane_work.at(real_dtype(dtype) == float64 ? 1 : 0)) {
    batch = joined(batch, std::exchange(rows, {}));
  }
  if (std::ssize(batch) + 2 > max_rank) return std::nullopt;

  const auto matrices = [&](const Labelled& x, const Labels& down, const Labels& across) {
    const Labelled arranged = x.arranged(joined(batch, down, across));
    Shape shape = arranged.tensor.shape();
    shape.resize(batch.size());
    shape.insert(shape.end(), {x.extent_of_all(down), x.extent_of_all(across)});
    return astype(reshape(arranged.tensor, shape), dtype);
  };
  const Tensor product =
      make_call(std::make_shared<SmallProduct>(operation),
                {matrices(a, rows, roles.summed), matrices(b, roles.summed, columns)})[0];
  const Labels labels = joined(batch, rows, columns);
  Shape shape;
  for (const Label label : labels) shape.push_back((a.has(label) ? a : b).extent(label));
  return Labelled{reshape(product, shape), labels}.arranged(result).tensor;
}

}  // namespace tilery::ops
