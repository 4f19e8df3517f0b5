// Elementwise functions, casts and products of few elements, with no node.
#include <algorithm>

#include "core/interned.h"
#include "cpu/element_loop.h"
#include "exec/shortcut.h"
#include "ops/array/small.h"
#include "ops/elementwise/elementwise_apply.h"
#include "runtime/supervision.h"
#include "scalar/casts.h"
#include "tilery/contraction.h"

namespace tilery {
namespace ops {
namespace {

using cpu::ElementLoop;
using scalar::Op;

constexpr std::size_t max_operands = 2;
constexpr std::int64_t min_row_length = 16;
/// A product only reads its operands, so it takes longer ones.
constexpr std::int64_t factor_allowance = 8;

template <std::size_t Count>
using ByDType = std::array<std::array<Interned<ElementLoop>, dtype_count>, Count>;

const ElementLoop& loop_in(Interned<ElementLoop>& slot, const scalar::Function& function,
                           int arity) {
  return slot.get([&] {
    const runtime::Work compiling;
    return ElementLoop(function, arity);
  });
}

/// The layout of an elementwise result, if the shapes broadcast to a small one.
std::optional<Layout> result_layout(std::span<const Layout* const> operands) {
  int rank = 0;
  for (const Layout* operand : operands) rank = std::max(rank, operand->rank());
  Layout shape;
  for (int axis = -rank; axis < 0; ++axis) {
    std::int64_t extent = 1;
    for (const Layout* operand : operands) {
      const std::int64_t own = operand->rank() < -axis ? 1 : operand->axes().end()[axis].extent;
      if (own != 1 && extent != 1 && own != extent) return std::nullopt;
      extent = std::max(extent, own);
    }
    shape.add({extent, 1});
  }
  if (!Small::is_small(shape)) return std::nullopt;
  return rank <= 1 ? shape : shape.packed(common_order(operands, rank));
}

/// Runs a loop over the last axis, for each step of the others.
struct RowWalk {
  const ElementLoop& loop;
  const Layout& result;
  /// Null for a plain number.
  std::array<const Layout*, max_operands> operands;
  int item_bytes;
  int result_bytes;

  /// Axes count from the end.
  void from(int axis, ElementLoop::Arguments arguments) const {
    std::array<std::int64_t, max_operands> steps{};
    for (std::size_t i = 0; i < max_operands; ++i) {
      if (operands[i] == nullptr || operands[i]->rank() < -axis) continue;
      const Layout::Axis own = operands[i]->axes().end()[axis];
      steps[i] = own.extent > 1 ? own.stride * item_bytes : 0;
    }
    const auto [extent, stride] = result.axes().end()[axis];
    for (std::int64_t step = 0; step < extent; ++step) {
      axis == -2 ? loop.run(arguments) : from(axis + 1, arguments);
      arguments.result += stride * result_bytes;
      for (std::size_t i = 0; i < max_operands; ++i) arguments.operands[i].first += steps[i];
    }
  }
};

/// How an operation goes for operands of some types.
struct Recipe {
  /// Null if it is not defined for them, or takes several operations.
  const ElementLoop* loop = nullptr;
  DType dtype = bool_;
  DType result = bool_;
  bool compares_integers = false;
};

Recipe make_recipe(Op op, std::span<const Term> operands) {
  std::vector<OperandType> types;
  for (const auto& [array, number] : operands) {
    types.push_back(array != nullptr ? OperandType{nullptr, array->dtype()}
                                     : OperandType{&number, bool_});
  }
  const DType dtype = computing_dtype(op, std::span<const OperandType>(types));
  const bool compares = op >= Op::equal && op <= Op::greater_equal;
  const bool has_unsigned = std::ranges::count(types, uint64, &OperandType::dtype) > 0;
  if (!is_defined(op, dtype) || (compares && has_unsigned && dtype != uint64)) return {};
  static constinit ByDType<scalar::op_count> loops;
  const scalar::Function& function = scalar::function(op, dtype);
  return {&loop_in(loops[static_cast<int>(op)][static_cast<int>(dtype)], function,
                   static_cast<int>(types.size())),
          dtype, function.result, compares && is_integer(dtype)};
}

const Recipe& recipe_for(Op op, std::span<const Term> operands) {
  constexpr std::size_t type_count = dtype_count + std::variant_size_v<Scalar::Value>;
  static constinit std::array<Interned<Recipe>, scalar::op_count * type_count * type_count> recipes;
  auto key = static_cast<std::size_t>(op);
  for (const Term* term : {&operands.front(), &operands.back()}) {
    key =
        key * type_count + (term->array != nullptr ? static_cast<std::size_t>(term->array->dtype())
                                                   : dtype_count + term->number.value().index());
  }
  return recipes[key].get([&] { return make_recipe(op, operands); });
}

}  // namespace

std::optional<Array> Small::cast(const Array& x, DType dtype) {
  if (kind_of(x.dtype_) == Kind::complex && kind_of(dtype) != Kind::complex) return std::nullopt;
  static constinit ByDType<dtype_count> loops;
  const ElementLoop& loop = loop_in(loops[static_cast<int>(x.dtype_)][static_cast<int>(dtype)],
                                    scalar::cast_function(x.dtype_, dtype), 1);
  if (address(x) == nullptr) return std::nullopt;
  const Layout layout = x.layout_.packed();
  std::optional<Array> row;
  if (!x.layout_.is_row_major()) row = copy({address(x), x.layout_}, x.dtype_, layout);
  Array result = allocate(dtype, layout);
  loop.run(
      {layout.size(), const_cast<std::byte*>(address(result)), {{address(row ? *row : x), false}}});
  return result;
}

std::optional<Array> Small::apply(Op op, std::span<const Term> operands) {
  std::array<const Array*, max_operands> arrays{};
  bool are_at_hand = true;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    arrays[i] = operands[i].array;
    if (arrays[i] == nullptr) continue;
    if (!is_small(arrays[i]->layout_)) return std::nullopt;
    are_at_hand &= address(*arrays[i]) != nullptr;
  }
  if ((arrays[0] == nullptr && arrays[1] == nullptr) || (!are_at_hand && !fetch(arrays))) {
    return std::nullopt;
  }
  const Recipe& recipe = recipe_for(op, operands);
  if (recipe.loop == nullptr) return std::nullopt;

  ElementLoop::Arguments arguments{};
  std::array<ElementBytes, max_operands> numbers;
  bool are_elements = true;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (arrays[i] != nullptr) {
      arguments.operands[i] = {address(*arrays[i]), true};
      are_elements &= arrays[i]->layout_.rank() == 0 && arrays[i]->dtype_ == recipe.dtype &&
                      arguments.operands[i].first != nullptr;
      continue;
    }
    // One that the dtype cannot hold still compares.
    if (recipe.compares_integers && side_of_range(operands[i].number, recipe.dtype) != 0) {
      return std::nullopt;
    }
    numbers[i] = to_memory(to_bits(name(op), operands[i].number, recipe.dtype), recipe.dtype);
    arguments.operands[i] = {numbers[i].data(), true};
  }
  if (!are_elements)
    return apply_to_rows(*recipe.loop, recipe.dtype, recipe.result, arrays, arguments);
  return apply_to_elements(*recipe.loop, recipe.result, arguments);
}

std::optional<Array> Small::apply_to_elements(const ElementLoop& loop, DType result_dtype,
                                              ElementLoop::Arguments& arguments) {
  std::optional<Array> result(std::in_place, result_dtype);
  arguments.length = 1;
  arguments.result = reinterpret_cast<std::byte*>(result->bits_.data());
  loop.run(arguments);
  return result;
}

std::optional<Array> Small::apply_to_rows(const ElementLoop& loop, DType dtype, DType result_dtype,
                                          std::span<const Array*> arrays,
                                          ElementLoop::Arguments& arguments) {
  std::array<const Layout*, max_operands> layouts{};
  std::size_t count = 0;
  SmallVector<Array, max_operands> converted;
  for (std::size_t i = 0; i < max_operands; ++i) {
    if (arrays[i] == nullptr) continue;
    layouts[count++] = &arrays[i]->layout_;
    if (arrays[i]->dtype_ == dtype) continue;
    std::optional<Array> copy = cast(*arrays[i], dtype);
    if (!copy) return std::nullopt;
    arrays[i] = &converted.emplace_back(*std::move(copy));
  }
  const std::optional<Layout> layout = result_layout({layouts.data(), count});
  if (!layout) return std::nullopt;
  // An operand is read where it lies if it is one row, or long ones. Else it is made one.
  const bool has_long_rows = layout->rank() > 1 && layout->axes().back().extent >= min_row_length &&
                             layout->is_row_major();
  alignas(64) std::array<std::array<ElementBytes, usual_small_size>, max_operands> copies;
  std::array<const Layout*, max_operands> rows{};
  bool is_one_row = true;
  for (std::size_t i = 0; i < max_operands; ++i) {
    if (arrays[i] == nullptr) continue;
    const Layout& own = *(rows[i] = &arrays[i]->layout_);
    const std::byte* const first = address(*arrays[i]);
    if (first == nullptr) return std::nullopt;
    arguments.operands[i] = {first, own.size() == 1};
    if (own.size() == 1 || std::ranges::equal(own.axes(), layout->axes())) continue;
    if (has_long_rows && (own.axes().back().extent == 1 || own.axes().back().stride == 1)) {
      arguments.operands[i].repeated = own.axes().back().extent == 1;
      is_one_row = false;
    } else {
      copy_strided({copies[i][0].data(), *layout}, {first, own}, itemsize(dtype));
      arguments.operands[i].first = copies[i][0].data();
      rows[i] = &*layout;
    }
  }
  Array result = allocate(result_dtype, *layout);
  arguments.length = is_one_row ? layout->size() : layout->axes().back().extent;
  arguments.result = const_cast<std::byte*>(address(result));
  if (is_one_row) {
    loop.run(arguments);
  } else {
    RowWalk{loop, *layout, rows, itemsize(dtype), itemsize(result_dtype)}.from(-layout->rank(),
                                                                               arguments);
  }
  return result;
}

std::optional<Array> Small::multiply(Tensor (*product)(const Tensor&, const Tensor&),
                                     const Array& a, const Array& b) {
  const std::int64_t max_factor_size = factor_allowance * max_small_size;
  for (const Array* x : {&a, &b}) {
    if (x->layout_.size() == 0 || x->layout_.size() > max_factor_size) return std::nullopt;
  }
  const bool is_of_vectors = a.layout_.rank() == 1 && b.layout_.rank() == 1;
  if (!is_of_vectors && a.layout_.size() * b.layout_.size() > max_factor_size) return std::nullopt;
  if (a.dtype_ != b.dtype_ || !fetch(std::array{&a, &b})) return std::nullopt;
  const auto shortcut = exec::Shortcut::of(product, a.dtype_, a.layout_, b.layout_);
  if (!shortcut || address(a) == nullptr || address(b) == nullptr) return std::nullopt;
  Array result = allocate(shortcut->result_dtype, shortcut->result_layout);
  shortcut->run(address(a), address(b), const_cast<std::byte*>(address(result)));
  return result;
}

}  // namespace ops

namespace {

using scalar::Op;

/// They are numbered after the elementwise operations.
constexpr std::array products{std::pair{"matmul", &matmul}, std::pair{"dot", &dot}};

}  // namespace

void SmallFunction::enable(bool is_enabled) {
  ops::max_small_size = is_enabled ? ops::usual_small_size : 0;
}

std::optional<SmallFunction> SmallFunction::named(std::string_view name) {
  // These are views.
  if (name == "real" || name == "imag") return std::nullopt;
#define TILERY_ARITY(op, arity, ...)               \
  if (name == #op && (arity) <= ops::max_operands) \
    return SmallFunction(static_cast<int>(Op::op), arity);
#define TILERY_SKIP(...)
  TILERY_OPERATIONS(TILERY_ARITY, TILERY_SKIP)
#undef TILERY_ARITY
#undef TILERY_SKIP
  for (const Op op : {Op::pow, Op::equal, Op::not_equal, Op::less, Op::less_equal, Op::greater,
                      Op::greater_equal}) {
    if (name == scalar::name(op)) return SmallFunction(static_cast<int>(op), 2);
  }
  for (int number = scalar::op_count; const auto& product : products) {
    if (name == product.first) return SmallFunction(number, 2);
    ++number;
  }
  return std::nullopt;
}

std::optional<Array> SmallFunction::operator()(std::span<const Term> operands) const {
  if (std::ssize(operands) != arity_) return std::nullopt;
  if (number_ >= scalar::op_count) {
    if (operands[0].array == nullptr || operands[1].array == nullptr) return std::nullopt;
    return ops::Small::multiply(products[number_ - scalar::op_count].second, *operands[0].array,
                                *operands[1].array);
  }
  const auto op = static_cast<Op>(number_);
  if (op != Op::pow || operands[1].array != nullptr) return ops::Small::apply(op, operands);
  // `pow` spells out plain exponents. A square is one operation, if it keeps the dtype.
  const Scalar::Value& exponent = operands[1].number.value();
  const bool is_square =
      operands[0].array != nullptr &&
      (exponent == Scalar::Value(std::int64_t{2}) || exponent == Scalar::Value(2.0)) &&
      result_type(operands[0].array->dtype(), operands[1].number) == operands[0].array->dtype();
  return is_square ? ops::Small::apply(Op::square, operands.first(1)) : std::nullopt;
}

}  // namespace tilery
