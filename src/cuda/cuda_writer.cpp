#include "cuda/cuda_writer.h"

#include <fmt/format.h>

#include "cuda/geometry.h"
#include "cuda/gpu.h"
#include "scalar/packed.h"
#include "tilery/kernel/divide.h"

namespace tilery::cuda {
namespace {

using enum Primitive;

/// A longer step of a loop gains nothing from being unrolled, and compiles slowly.
constexpr int max_unrolled_step = 32;

constexpr std::string_view prelude = R"(#include "tilery/kernel/barrier.h"
#include "tilery/kernel/divide.h"
#include "tilery/kernel/partition.h"
#include "tilery/kernel/reduce.h"
using namespace tilery::kernel;
using Word = unsigned long long;
template <class T, int N> struct alignas(sizeof(T) * N) Wide { T at[N]; };
__device__ inline float half_to_float(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
__device__ inline unsigned short float_to_half(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#define IN_HALVES(name, op) __device__ inline unsigned short name(unsigned short a, unsigned short b) { \
  asm(op ".rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b)); \
  return a; \
}
IN_HALVES(half_add, "add") IN_HALVES(half_subtract, "sub") IN_HALVES(half_multiply, "mul")
)";

/// Empty unless the primitive is an infix operator.
std::string_view infix(Primitive primitive) {
  constexpr std::array operators{"+", "-",  "*",  "/",  "%",  "&", "|",
                                 "^", "<<", ">>", "==", "!=", "<", "<="};
  static_assert(operators.size() == static_cast<std::size_t>(less_equal) + 1);
  return primitive <= less_equal ? operators[static_cast<std::size_t>(primitive)] : "";
}

std::string_view memory_type(Type type) {
  return cuda_type(type == Type::boolean ? Type::u8 : type);
}

/// The value of `type` whose bits are the low ones of an integer.
std::string from_bits(Type type, const std::string& bits) {
  if (type == Type::f32) return fmt::format("__uint_as_float(unsigned({}))", bits);
  if (type == Type::f64) return fmt::format("__longlong_as_double((long long)({}))", bits);
  return fmt::format("(({}){})", cuda_type(type), bits);
}

std::string bits_of(const Symbol& x) {
  if (!is_float(x.type)) return x.text;
  return fmt::format("{}({})", x.type == Type::f32 ? "__float_as_uint" : "__double_as_longlong",
                     x.text);
}

}  // namespace

std::string_view cuda_type(Type type) {
  constexpr std::array names{"bool",
                             "signed char",
                             "short",
                             "int",
                             "long long",
                             "unsigned char",
                             "unsigned short",
                             "unsigned",
                             "unsigned long long",
                             "float",
                             "double"};
  return names[static_cast<std::size_t>(type)];
}

std::vector<Symbol> fields_of(std::string_view object, std::span<const Type> types) {
  std::vector<Symbol> fields;
  for (const Type type : types) {
    fields.push_back({fmt::format("{}.p{}", object, fields.size()), type});
  }
  return fields;
}

std::string CudaWriter::fresh(std::string_view prefix) {
  return fmt::format("{}{}", prefix, ++names_);
}

void CudaWriter::line(const std::string& text) {
  body_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text);
}

void CudaWriter::scope(const std::string& opening, const Body& body, std::string_view closing) {
  line(opening + " {");
  ++depth_;
  body();
  --depth_;
  line(std::string(closing));
}

Symbol CudaWriter::define(Type type, const std::string& expression) {
  Symbol result{fresh("v"), type};
  line(fmt::format("const {} {} = {};", cuda_type(type), result.text, expression));
  return result;
}

void CudaWriter::declare_struct(const std::string& name, std::span<const Type> types) {
  const auto declare_fields = [&] {
    for (std::size_t i = 0; i < types.size(); ++i) {
      line(fmt::format("{} p{};", cuda_type(types[i]), i));
    }
  };
  scope("struct " + name, declare_fields, "};");
}

Symbol CudaWriter::constant(Type type, std::uint64_t bits) {
  return {from_bits(type, fmt::format("{:#x}ull", bits)), type};
}

Symbol CudaWriter::argument(Type type, int slot) {
  return {from_bits(type, fmt::format("a{}", slot)), type};
}

// Conversions are slow, and a float has enough digits that rounding twice is the same as once.
Symbol CudaWriter::apply(Primitive primitive, Type type, std::span<const Symbol> args) {
  if (primitive == float_to_half && in_halves_.contains(args[0].text))
    return define(type, in_halves_[args[0].text]);
  Symbol result = spell(primitive, type, args);
  if (primitive == half_to_float) widened_[result.text] = args[0].text;
  if (primitive <= multiply && widened_.contains(args[0].text) && widened_.contains(args[1].text)) {
    in_halves_[result.text] = fmt::format("half_{}({}, {})", name(primitive),
                                          widened_[args[0].text], widened_[args[1].text]);
  }
  return result;
}

Symbol CudaWriter::spell(Primitive primitive, Type type, std::span<const Symbol> args) {
  const std::string& first = args[0].text;
  if (const auto symbol = infix(primitive); !symbol.empty()) {
    // Signed overflow is undefined in C++, and small unsigned types promote to signed.
    const bool wraps = !is_float(type) && (primitive <= multiply || primitive == shift_left);
    const auto* widen = size_of(type) == 8 ? "(Word)" : "(unsigned)";
    return define(
        type, fmt::format("{0}{1} {2} {0}{3}", wraps ? widen : "", first, symbol, args[1].text));
  }
  switch (primitive) {
    case Primitive::select:
      return define(type, fmt::format("{} ? {} : {}", first, args[1].text, args[2].text));
    case Primitive::convert: return define(type, fmt::format("({}){}", cuda_type(type), first));
    case bitcast: return define(type, from_bits(type, bits_of(args[0])));
    case value_at:
      return define(type, fmt::format("__ldg((const {}*){})", memory_type(type), first));
    case negate: return define(type, "-" + first);
    default: break;
  }
  std::vector<std::string_view> texts;
  for (const Symbol& arg : args) texts.emplace_back(arg.text);
  if (is_quick(primitive)) {
    include("cuda/quick.cuh");
    return define(type,
                  fmt::format("tilery::cuda::{}({})", name(primitive), fmt::join(texts, ", ")));
  }
  if (primitive == log && type == Type::f32) {
    include("cuda/logarithm.cuh");
    return define(type, fmt::format("tilery::cuda::logarithm({})", first));
  }
  if (is_packed(primitive)) {
    include("tilery/kernel/packed.h");
    const bool chooses = scalar::packed::operation_of(primitive).predicates > 0;
    return define(type, fmt::format("{}({}){}", name(primitive), fmt::join(texts, ", "),
                                    chooses ? ".value" : ""));
  }
  Symbol result = define(type, fmt::format("{}{}({})", primitive == abs ? "fabs" : name(primitive),
                                           primitive > negate && type == Type::f32 ? "f" : "",
                                           fmt::join(texts, ", ")));
  if (primitive != hypot || type != Type::f64) return result;
  // CUDA's rounds hypot(1, DBL_MAX) up to infinity.
  return define(type, fmt::format("{0} > fabs({1}) + fabs({2}) ? fabs({1}) + fabs({2}) : {0}",
                                  result.text, first, args[1].text));
}

std::vector<Symbol> CudaWriter::iterate(const scalar::Loop& loop, std::span<const Symbol> inputs) {
  std::vector<Symbol> state;
  for (const Symbol& first : inputs.first(loop.is_result.size())) {
    state.push_back({fresh("s"), first.type});
    line(fmt::format("{} {} = {};", cuda_type(first.type), state.back().text, first.text));
  }
  if (operation_count(*loop.step) > max_unrolled_step) line("#pragma unroll 1");
  const bool is_rare = loop.length.usual_steps == 0;
  scope(fmt::format("while ({}){}", state[0].text, is_rare ? " [[unlikely]]" : ""), [&] {
    // Copies, since one part may become another.
    std::vector<Symbol> now(inputs.begin(), inputs.end());
    for (std::size_t i = 0; i < state.size(); ++i) now[i] = define(state[i].type, state[i].text);
    const std::vector<Symbol> next = call(*loop.step, now);
    for (std::size_t i = 0; i < state.size(); ++i)
      line(fmt::format("{} = {};", state[i].text, next[i].text));
  });
  return state;
}

Symbol CudaWriter::quotient(const Symbol& dividend, const index::Atom& atom) {
  const bool is_narrow = index_type() == Type::i32;
  const auto word = cuda_type(is_narrow ? Type::u32 : Type::u64);
  const auto [divider, is_new] = dividers_.try_emplace(division_key(atom));
  const auto pass = [&]<class U>(U) {
    const int multiplier = arguments().add_number(
        derive([](U by) { return kernel::Divider<U>(by).multiplier; }, atom.bound));
    const int shift = arguments().add_number(
        derive([](U by) { return kernel::Divider<U>(by).shift; }, atom.bound));
    return fmt::format("Divider<{}>({}, a{}, a{})", word, bound(atom).text, multiplier, shift);
  };
  if (is_new) divider->second = is_narrow ? pass(std::uint32_t{}) : pass(std::uint64_t{});
  return define(index_type(), fmt::format("{}.quotient({})", divider->second, dividend.text));
}

std::string CudaWriter::buffer(int number, Type type, bool is_written) {
  const int slot = arguments().add_buffer(number);
  pointer_types_[slot] =
      fmt::format("{}{}* __restrict__", is_written ? "" : "const ", memory_type(type));
  return fmt::format("a{}", slot);
}

std::string CudaWriter::pointer(const ir::AccessGroup& group, bool is_written) {
  const std::string start = buffer(group.first.buffer, group.type, is_written);
  return start + " + " + index(group.first.address).text;
}

std::vector<Symbol> CudaWriter::load(const ir::AccessGroup& group) {
  const std::string first = pointer(group, false);
  const auto& guards = group.first.guards;
  const std::string guard = guards.empty() ? "" : holds(guards).text;
  std::vector<Symbol> values;
  while (values.size() < group.members.size()) {
    std::ranges::move(load_piece(group, first, guard, values.size()), std::back_inserter(values));
  }
  return values;
}

std::vector<Symbol> CudaWriter::load_piece(const ir::AccessGroup& group, const std::string& first,
                                           const std::string& guard, std::size_t start) {
  const int width = access_width(group, start);
  // CUDA 13.0 drops sign extensions after a load of a vector of bytes, so bytes come in words.
  const int in_word = size_of(group.type) == 1 && width >= 4 ? 4 : 1;
  const auto stored = memory_type(group.type);
  const auto wide = fmt::format("Wide<{}, {}>", in_word > 1 ? "unsigned" : stored, width / in_word);
  const auto read = fmt::format("*(const {}*)({} + {})", wide, first, group.members[start].offset);
  const auto name = fresh("w");
  line(fmt::format("const {} {} = {};", wide, name,
                   guard.empty() ? read : fmt::format("{} ? {} : {}{{}}", guard, read, wide)));
  std::vector<Symbol> values;
  for (int i = 0; i < width; ++i) {
    auto element = fmt::format("{}.at[{}]", name, i / in_word);
    if (in_word > 1) element = fmt::format("({})({} >> {})", stored, element, i % in_word * 8);
    values.push_back(define(group.type, element));
  }
  return values;
}

Symbol CudaWriter::address(const ir::Access& access, Type type) {
  return define(Type::i64, fmt::format("(Word)({})", pointer({access, type, {}}, false)));
}

Symbol CudaWriter::gather(const ir::Access& access, Type type, const Symbol& offset) {
  const auto read = fmt::format("({})[{}]", pointer({access, type, {}}, false), offset.text);
  return define(type, access.guards.empty()
                          ? read
                          : fmt::format("{} ? {} : 0", holds(access.guards).text, read));
}

void CudaWriter::store(const ir::AccessGroup& group, const std::vector<Symbol>& values) {
  const std::string first = pointer(group, true);
  for (std::size_t start = 0; start < values.size();) {
    const int width = access_width(group, start);
    const auto offset = group.members[start].offset;
    std::vector<std::string_view> texts;
    while (std::ssize(texts) < width) texts.emplace_back(values[start++].text);
    line(fmt::format("*(Wide<{}, {}>*)({} + {}) = {{{{{}}}}};", memory_type(group.type), width,
                     first, offset, fmt::join(texts, ", ")));
  }
}

std::string CudaWriter::finish(int threads) {
  std::string includes;
  for (const std::string& header : headers_) includes += fmt::format("#include \"{}\"\n", header);
  // As `Gpu::launch` passes them.
  const int count = static_cast<int>(arguments().size());
  const int direct = count > max_parameters ? max_parameters - 1 : count;
  std::vector<std::string> parameters;
  std::string spilled;
  for (int slot = 0; slot < count; ++slot) {
    const auto pointer = pointer_types_.find(slot);
    const std::string type = pointer != pointer_types_.end() ? pointer->second : "Word";
    if (slot < direct) {
      parameters.push_back(fmt::format("{} a{}", type, slot));
    } else {
      // A reference is read where it is used, and so takes no register until then.
      spilled +=
          fmt::format("  {0} const& a{1} = (({0} const*)rest)[{2}];\n", type, slot, slot - direct);
    }
  }
  if (direct < count) parameters.emplace_back("const Word* __restrict__ rest");
  return fmt::format(
      "{}{}using Index = {};\nextern \"C\" __global__ void __launch_bounds__({}) kernel({}) "
      "{{\n{}{}}}\n",
      includes, prelude, cuda_type(index_type()), threads, fmt::join(parameters, ", "), spilled,
      body_);
}

}  // namespace tilery::cuda
