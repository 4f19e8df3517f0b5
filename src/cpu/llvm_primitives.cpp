#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/jit.h"
#include "cpu/llvm_writer.h"
#include "scalar/inline_math.h"
#include "scalar/packed.h"

namespace tilery::cpu {
namespace {

using enum Primitive;

/// Empty unless the primitive is one instruction on two values.
std::string_view binary_instruction(Primitive primitive, Type type) {
  const auto pick = [&](const char* real, const char* with_sign, const char* without_sign) {
    if (is_float(type)) return real;
    return is_signed(type) ? with_sign : without_sign;
  };
  switch (primitive) {
    case add: return pick("fadd", "add", "add");
    case subtract: return pick("fsub", "sub", "sub");
    case multiply: return pick("fmul", "mul", "mul");
    case divide: return pick("fdiv", "sdiv", "udiv");
    case remainder: return pick("", "srem", "urem");
    case bit_and: return "and";
    case bit_or: return "or";
    case bit_xor: return "xor";
    case shift_left: return "shl";
    case shift_right: return pick("", "ashr", "lshr");
    case equal: return pick("fcmp oeq", "icmp eq", "icmp eq");
    case not_equal: return pick("fcmp une", "icmp ne", "icmp ne");
    case less: return pick("fcmp olt", "icmp slt", "icmp ult");
    case less_equal: return pick("fcmp ole", "icmp sle", "icmp ule");
    default: return "";
  }
}

std::string_view conversion(Type from, Type to) {
  if (is_float(from) && is_float(to)) return to == Type::f64 ? "fpext" : "fptrunc";
  if (is_float(from)) return is_signed(to) ? "fptosi" : "fptoui";
  if (is_float(to)) return is_signed(from) ? "sitofp" : "uitofp";
  if (from != Type::boolean && size_of(to) <= size_of(from)) {
    return size_of(to) == size_of(from) ? "bitcast" : "trunc";
  }
  return is_signed(from) ? "sext" : "zext";
}

}  // namespace

Symbol LlvmWriter::apply(Primitive primitive, Type type, std::span<const Symbol> args) {
  if (is_library_call(primitive)) return call_library(primitive, type, args);
  const int lanes = std::ranges::max(args, {}, &Symbol::lanes).lanes;
  std::vector<Symbol> wide;
  for (const Symbol& arg : args) wide.push_back(spread(arg, lanes));
  if (primitive == value_at) return load_at(args[0], type);
  if (is_packed(primitive)) return apply_packed(primitive, wide);
  if (is_quick(primitive)) return apply_quick(primitive, type, wide);

  const auto instruction = binary_instruction(primitive, args[0].type);
  if (!instruction.empty()) {
    return define(type, lanes, fmt::format("{} {}, {}", instruction, typed(wide[0]), wide[1].text));
  }
  if (primitive == Primitive::select) {
    return define(type, lanes,
                  fmt::format("select {}, {}, {}", typed(args[0]), typed(wide[1]), typed(wide[2])));
  }
  if (primitive == negate) return define(type, lanes, "fneg " + typed(wide[0]));
  if (primitive < negate) return cast(primitive, type, wide[0]);
  return call_function(fmt::format("llvm.{}.{}", primitive == abs ? "fabs" : name(primitive),
                                   intrinsic_suffix(type, lanes)),
                       type, wide);
}

Symbol LlvmWriter::apply_packed(Primitive primitive, std::span<const Symbol> words) {
  const auto regroup = [&](const Symbol& x, Type type) {
    const int lanes = x.lanes * size_of(x.type) / size_of(type);
    return define(type, lanes, fmt::format("bitcast {} to {}", typed(x), llvm_type(type, lanes)));
  };
  const auto& operation = scalar::packed::operation_of(primitive);
  std::vector<Symbol> lanes;
  for (const Symbol& word : words) lanes.push_back(regroup(word, operation.lane));
  const Symbol result = regroup(call(lane_program(operation), lanes)[0], Type::u32);
  if (!operation.sums) return result;
  return call(scalar::packed::sum_program(operation.lane), {&result, 1})[0];
}

Symbol LlvmWriter::apply_quick(Primitive primitive, Type type, std::span<const Symbol> args) {
  switch (primitive) {
    case quick_fma:
      return call_function("llvm.fmuladd." + intrinsic_suffix(type, args[0].lanes), type, args);
    case quick_max: return select(binary(less, args[1], args[0]), args[0], args[1]);
    case quick_min: return minimum(args[0], args[1]);
    case quick_sqrt: return apply(sqrt, type, args);
    default: break;
  }
  const bool is_root = primitive == quick_inverse_sqrt;
  const Symbol one = convert(type, constant(Type::i32, 1));
  if (host().vector_bytes < 64)
    return is_root ? binary(divide, one, apply(sqrt, type, args)) : apply(divide, type, args);

  // AVX-512's divider takes half a vector at a time, and Newton's method from 14 bits is faster.
  const Symbol& x = args.back();
  const auto add_product = [&](const Symbol& a, const Symbol& b, const Symbol& sum) {
    return apply(fma, type, std::array{a, b, sum});
  };
  const Symbol half = binary(divide, one, binary(add, one, one));
  Symbol y = in_native_vectors({&x, 1}, [&](std::span<const Symbol> chunk) {
    const auto vector = llvm_type(type, chunk[0].lanes);
    const auto function = fmt::format("{} @llvm.x86.avx512.{}14.p{}.512", vector,
                                      is_root ? "rsqrt" : "rcp", type == Type::f32 ? 's' : 'd');
    declarations_.insert(fmt::format("{0}({1}, {1}, i{2})", function, vector, chunk[0].lanes));
    return define(type, chunk[0].lanes,
                  fmt::format("call {}({}, {} zeroinitializer, i{} -1)", function, typed(chunk[0]),
                              vector, chunk[0].lanes));
  });
  for (int bits = 14; bits < (type == Type::f32 ? 24 : 53); bits *= 2) {
    const Symbol factor = is_root ? binary(multiply, x, y) : x;
    const Symbol error = add_product(apply(negate, type, {&factor, 1}), y, one);
    y = add_product(is_root ? binary(multiply, y, half) : y, error, y);
  }
  return is_root ? y : binary(multiply, args[0], y);
}

/// NEON takes 64-bit integers to float through double, which would round twice. So the bits that
/// a double may lack are first gathered in the lowest that it has.
Symbol LlvmWriter::exact_double(const Symbol& integer) {
  const Symbol low_bits = constant(integer.type, 0x7FF);
  const Symbol carried = binary(add, binary(bit_and, integer, low_bits), low_bits);
  const Symbol odd =
      binary(bit_and, binary(bit_or, integer, carried), constant(integer.type, ~0x7FFULL));
  const Symbol plain = convert(Type::f64, integer);
  const Symbol first_inexact = constant(Type::f64, std::bit_cast<std::uint64_t>(0x1p53));
  return select(binary(less, apply(abs, Type::f64, {&plain, 1}), first_inexact), plain,
                convert(Type::f64, odd));
}

Symbol LlvmWriter::cast(Primitive primitive, Type type, const Symbol& x) {
  if (primitive == Primitive::convert && type == Type::f32 && !is_float(x.type) &&
      size_of(x.type) == 8 && host().instruction_set == "NEON") {
    return convert(type, exact_double(x));
  }
  const auto result = llvm_type(type, x.lanes);
  if (primitive == Primitive::convert || primitive == bitcast) {
    const auto instruction = primitive == bitcast ? "bitcast" : conversion(x.type, type);
    return define(type, x.lanes, fmt::format("{} {} to {}", instruction, typed(x), result));
  }
  const auto half = x.lanes > 1 ? fmt::format("<{} x half>", x.lanes) : "half";
  const bool widens = primitive == half_to_float;
  const auto middle = fresh();
  line("{} = {} {} to {}", middle, widens ? "bitcast" : "fptrunc", typed(x), half);
  return define(type, x.lanes,
                fmt::format("{} {} {} to {}", widens ? "fpext" : "bitcast", half, middle, result));
}

Symbol LlvmWriter::call_function(const std::string& name, Type type, std::span<const Symbol> args) {
  const auto result = llvm_type(type, args[0].lanes);
  std::vector<std::string> values;
  for (const Symbol& arg : args) values.push_back(typed(arg));
  declarations_.insert(fmt::format("{} @{}({}) nounwind willreturn memory(none)", result, name,
                                   fmt::join(std::vector(args.size(), result), ", ")));
  return define(type, args[0].lanes,
                fmt::format("call {} @{}({})", result, name, fmt::join(values, ", ")));
}

Symbol LlvmWriter::call_subroutine(Primitive primitive, const scalar::Program& program,
                                   std::span<const Symbol> args) {
  const Type type = program.output_type(0);
  const int lanes = std::ranges::max(args, {}, &Symbol::lanes).lanes;
  const auto head = [&](std::span<const Symbol> values) {
    std::vector<std::string> list;
    for (const Symbol& value : values) list.push_back(typed(spread(value, lanes)));
    return fmt::format("{} @{}.{}({})", llvm_type(type, lanes), name(primitive),
                       intrinsic_suffix(type, lanes), fmt::join(list, ", "));
  };
  std::vector<Symbol> parameters;
  for (const Symbol& arg : args) {
    parameters.push_back({fmt::format("%x{}", parameters.size()), arg.type, lanes});
  }
  const auto [known, is_new] = subroutines_.try_emplace(head(parameters));
  if (is_new) {
    std::string outside = std::exchange(body_, {});
    line("ret {}", typed(spread(call(program, parameters)[0], lanes)));
    known->second = fmt::format("define internal {} nounwind willreturn memory(none) {{\n{}}}\n",
                                known->first, std::exchange(body_, std::move(outside)));
  }
  return define(type, lanes, "call " + head(args));
}

Symbol LlvmWriter::call_library(Primitive primitive, Type type, std::span<const Symbol> args) {
  const scalar::Program* program = scalar::inline_math(primitive, type);
  if (program != nullptr && !is_inlining_math_) {
    is_inlining_math_ = true;
    Symbol result =
        shares_inline_math_ ? call_subroutine(primitive, *program, args) : call(*program, args)[0];
    is_inlining_math_ = false;
    return result;
  }
  return in_native_vectors(args, [&](std::span<const Symbol> chunk) {
    return call_function(vector_math_symbol(primitive, type), type, chunk);
  });
}

// Even a lone scalar goes through the vector function, so that position never changes a value.
Symbol LlvmWriter::in_native_vectors(std::span<const Symbol> args, const VectorFunction& function) {
  const int native = host().vector_bytes / size_of(args[0].type);
  const int lanes = std::ranges::max(args, {}, &Symbol::lanes).lanes;
  std::vector<Symbol> results;
  for (int first = 0; first < lanes; first += native) {
    std::vector<Symbol> chunk;
    for (const Symbol& arg : args) {
      if (arg.lanes == 1) {
        chunk.push_back(spread(arg, native));
      } else {
        chunk.push_back(lanes < native ? join(std::vector(native / lanes, arg))
                                       : slice(arg, first, native));
      }
    }
    results.push_back(function(chunk));
  }
  return slice(join(results), 0, lanes);
}

}  // namespace tilery::cpu
