#include "tilery/packed.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/table.h"

namespace tilery::api {
namespace {

/// The docstrings are put together from the columns of the table.
namespace text {

constexpr auto i8 = "On each of four signed bytes";
constexpr auto u8 = "On each of four unsigned bytes";
constexpr auto i16 = "On each of two signed 16-bit halves";
constexpr auto u16 = "On each of two unsigned 16-bit halves";
constexpr auto i32 = "Signed";
constexpr auto u32 = "Unsigned";

constexpr auto unary = "";
constexpr auto binary = "";
constexpr auto ternary = "";
constexpr auto dot = "";
constexpr auto sum = " Returns their sum.";
constexpr auto choice = " Returns it, and whether it equals `a`.";
constexpr auto pair_choice =
    " Returns it, and whether its high and its low half equal those of `a`.";

constexpr auto absolute = "`abs(a)`, wrapping";
constexpr auto saturating_absolute = "`abs(a)`, saturating";
constexpr auto negate = "`-a`, wrapping";
constexpr auto saturating_negate = "`-a`, saturating";
constexpr auto add = "`a + b`, wrapping";
constexpr auto saturating_add = "`a + b`, saturating";
constexpr auto subtract = "`a - b`, wrapping";
constexpr auto saturating_subtract = "`a - b`, saturating";
constexpr auto rounded_average = "`(a + b) / 2`, with ties away from zero";
constexpr auto floored_average = "`(a + b) // 2`";
constexpr auto absolute_difference = "`abs(a - b)`, as an unsigned number";
constexpr auto larger = "`max(a, b)`";
constexpr auto smaller = "`min(a, b)`";

#define TILERY_COMPARISON(name, op)                                    \
  constexpr auto mask_##name = "all ones if `a " op " b`, and else 0"; \
  constexpr auto flag_##name = "1 if `a " op " b`, and else 0";
TILERY_COMPARISON(eq, "==")
TILERY_COMPARISON(ne, "!=")
TILERY_COMPARISON(ge, ">=")
TILERY_COMPARISON(gt, ">")
TILERY_COMPARISON(le, "<=")
TILERY_COMPARISON(lt, "<")

#define TILERY_DPX(name)                                                    \
  constexpr auto name##_relu = "`max(" #name "(a, b), 0)`";                 \
  constexpr auto name##3 = "`" #name "(a, b, c)`";                          \
  constexpr auto name##3##_relu = "`max(" #name "(a, b, c), 0)`";           \
  constexpr auto add_##name = "`" #name "(a + b, c)`, where the sum wraps"; \
  constexpr auto add_##name##_relu = "`max(" #name "(a + b, c), 0)`, where the sum wraps";
TILERY_DPX(max)
TILERY_DPX(min)

constexpr auto dp4a = "`c` plus the dot product of the bytes of `a` and `b`";
constexpr auto dp2a_lo = "`c` plus the dot product of the halves of `a` and the low bytes of `b`";
constexpr auto dp2a_hi = "`c` plus the dot product of the halves of `a` and the high bytes of `b`";

}  // namespace text

/// An operand that stays a plain number even if all the others are.
struct Word {
  Operand operand;
  Device home;
};

Word read_word(const Argument& argument) {
  const bool is_number = argument.form() == Argument::Form::number;
  return {is_number ? argument.scalar({}) : argument.operand(), argument.home()};
}

}  // namespace

template <>
inline constexpr auto kind<Word> = Kind{"ArrayLike", read_word};

namespace {

Value call_intrinsic(std::string_view name, const std::vector<Operand>& operands, Device home) {
  Tensors outputs = packed::call(name, operands);
  if (std::ranges::none_of(operands, &Operand::tensor)) {
    for (Tensor& output : outputs) output = output.to(home);
  }
  return outputs.size() == 1 ? Value(outputs[0]) : outputs;
}

void add_intrinsic(Family& f, const packed::Intrinsic& intrinsic, std::string_view doc) {
  constexpr const char* parameters[] = {"a", "a, b", "a, b, c"};
  constexpr const char* results[] = {"Tensor", "tuple[Tensor, Tensor]",
                                     "tuple[Tensor, Tensor, Tensor]"};
  const std::string_view name = intrinsic.name;
  const std::string signature = fmt::format(
      "{}({}) -> {}", name, parameters[intrinsic.operands - 1], results[intrinsic.predicates]);
  const auto call = [name](const Word& first, const auto&... rest) {
    return call_intrinsic(name, {first.operand, rest.operand...}, first.home);
  };
  if (intrinsic.operands == 1) f.add(signature, doc, [=](Word a) { return call(a); });
  if (intrinsic.operands == 2) f.add(signature, doc, [=](Word a, Word b) { return call(a, b); });
  if (intrinsic.operands == 3) {
    f.add(signature, doc, [=](Word a, Word b, Word c) { return call(a, b, c); });
  }
}

}  // namespace

void add_packed(Table& table) {
  Family& elements = table.emplace_back("[Small integers](packed.md)", "packed.h", "packed");
#define TILERY_ADD_ON_ELEMENTS(name)                                                        \
  elements.add(#name "(a, b)", fmt::format("On 8, 16 or 32-bit integers: {}.", text::name), \
               packed::name)
  TILERY_ADD_ON_ELEMENTS(saturating_add);
  TILERY_ADD_ON_ELEMENTS(saturating_subtract);
  TILERY_ADD_ON_ELEMENTS(rounded_average);
  TILERY_ADD_ON_ELEMENTS(absolute_difference);

  Family& intrinsics = table.emplace_back("[Packed intrinsics](packed.md)", "packed.h", "packed");
#define TILERY_TEXTS(name, form, rule, lane) {text::lane, text::rule, text::form},
  static constexpr std::array<const char*, 3> texts[] = {TILERY_PACKED_OPERATIONS(TILERY_TEXTS)};
  for (std::size_t i = 0; i < std::size(texts); ++i) {
    const auto [lane, rule, form] = texts[i];
    add_intrinsic(intrinsics, packed::intrinsics()[i], fmt::format("{}: {}.{}", lane, rule, form));
  }
}

}  // namespace tilery::api
