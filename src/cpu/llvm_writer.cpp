#include "cpu/llvm_writer.h"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "cpu/jit.h"

namespace tilery::cpu {
namespace {

Type in_memory(Type type) { return type == Type::boolean ? Type::u8 : type; }

std::string constant_vector(Type type, const std::vector<int>& numbers) {
  const std::string separator = ", " + llvm_type(type) + " ";
  return fmt::format("<{} {}>", llvm_type(type), fmt::join(numbers, separator));
}

std::vector<int> sequence(int first, int count, int step = 1) {
  std::vector<int> numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = first + i * step;
  return numbers;
}

}  // namespace

std::string llvm_type(Type type, int lanes) {
  if (lanes > 1) return fmt::format("<{} x {}>", lanes, llvm_type(type));
  if (is_float(type)) return type == Type::f32 ? "float" : "double";
  return fmt::format("i{}", type == Type::boolean ? 1 : 8 * size_of(type));
}

std::string typed(const Symbol& x) { return llvm_type(x.type, x.lanes) + " " + x.text; }

std::string intrinsic_suffix(Type type, int lanes) {
  return fmt::format("{}{}{}", lanes > 1 ? fmt::format("v{}", lanes) : "",
                     is_float(type) ? 'f' : 'i', 8 * size_of(type));
}

Symbol LlvmWriter::define(Type type, int lanes, const std::string& instruction) {
  Symbol result{fresh(), type, lanes};
  line("{} = {}", result.text, instruction);
  return result;
}

Symbol LlvmWriter::constant(Type type, std::uint64_t bits) {
  if (is_float(type)) {
    return {fmt::format("bitcast (i{} {} to {})", 8 * size_of(type), bits, llvm_type(type)), type};
  }
  return {std::to_string(bits), type};
}

Symbol LlvmWriter::argument(Type type, int slot) {
  const auto [known, is_new] = arguments_read_.try_emplace({slot, type});
  if (is_new) {
    std::swap(entry_, body_);
    known->second = load(advance("%arguments", Type::i64, literal(slot)), type, 1);
    std::swap(entry_, body_);
  }
  return known->second;
}

std::string LlvmWriter::buffer(int number) {
  const auto [known, is_new] = buffers_read_.try_emplace(number);
  if (is_new) {
    std::swap(entry_, body_);
    const auto slot = advance("%arguments", Type::i64, literal(arguments().add_buffer(number)));
    known->second = fresh();
    line("{} = load ptr, ptr {}", known->second, slot);
    std::swap(entry_, body_);
  }
  return known->second;
}

Symbol LlvmWriter::tile_word(std::size_t number) {
  const Symbol place = literal(static_cast<std::int64_t>(number));
  return load(advance("%tile", Type::i64, place), Type::i64, 1);
}

Symbol LlvmWriter::quotient(const Symbol& dividend, const index::Atom& atom) {
  return define(Type::i64, 1, fmt::format("udiv {}, {}", typed(dividend), bound(atom).text));
}

Symbol LlvmWriter::spread(const Symbol& x, int lanes) {
  if (x.lanes == lanes) return x;
  if (!x.text.starts_with('%')) return {fmt::format("splat ({})", typed(x)), x.type, lanes};
  const auto type = llvm_type(x.type, lanes);
  const Symbol first =
      define(x.type, lanes, fmt::format("insertelement {} poison, {}, i32 0", type, typed(x)));
  return define(x.type, lanes,
                fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer", typed(first),
                            type, lanes));
}

Symbol LlvmWriter::lane_numbers(Type type, int lanes) {
  return {constant_vector(type, sequence(0, lanes)), type, lanes};
}

Symbol LlvmWriter::shuffle(const Symbol& a, const Symbol& b, const std::vector<int>& picks) {
  const auto lanes = static_cast<int>(picks.size());
  if (lanes == 1) {
    return define(a.type, 1,
                  fmt::format("extractelement {}, i32 {}", typed(picks[0] < a.lanes ? a : b),
                              picks[0] % a.lanes));
  }
  return define(a.type, lanes,
                fmt::format("shufflevector {}, {}, <{} x i32> {}", typed(a), typed(b), lanes,
                            constant_vector(Type::i32, picks)));
}

Symbol LlvmWriter::slice(const Symbol& x, int first, int count, int step) {
  if (count == x.lanes && step == 1) return x;
  return shuffle(x, {"poison", x.type, x.lanes}, sequence(first, count, step));
}

Symbol LlvmWriter::in_all_lanes(const Symbol& x) {
  if (x.lanes == 1) return x;
  const auto bits = fresh();
  line("{} = bitcast {} to i{}", bits, typed(x), x.lanes);
  return define(Type::boolean, 1, fmt::format("icmp eq i{} {}, -1", x.lanes, bits));
}

Symbol LlvmWriter::join(std::span<const Symbol> parts) {
  if (parts.size() == 1) return parts[0];
  if (parts[0].lanes == 1) {
    Symbol vector{"poison", parts[0].type, static_cast<int>(parts.size())};
    for (int lane = 0; lane < vector.lanes; ++lane) {
      vector = define(
          vector.type, vector.lanes,
          fmt::format("insertelement {}, {}, i32 {}", typed(vector), typed(parts[lane]), lane));
    }
    return vector;
  }
  const auto half = std::bit_ceil(parts.size()) / 2;
  const Symbol front = join(parts.first(half));
  const Symbol back = join(parts.subspan(half));
  // A shuffle takes two vectors of one length, so the shorter is padded.
  auto padding = sequence(0, front.lanes);
  for (int& pick : padding) pick %= back.lanes;
  return shuffle(front, shuffle(back, back, padding), sequence(0, front.lanes + back.lanes));
}

std::string LlvmWriter::advance(const std::string& pointer, Type type, const Symbol& elements) {
  auto result = fresh();
  line("{} = getelementptr {}, ptr {}, {}", result, llvm_type(in_memory(type)), pointer,
       typed(elements));
  return result;
}

std::string LlvmWriter::either(const Symbol& condition, const std::string& first,
                               const std::string& second) {
  auto result = fresh();
  line("{} = select {}, ptr {}, ptr {}", result, typed(condition), first, second);
  return result;
}

Symbol LlvmWriter::address(const std::string& pointer) {
  return define(Type::i64, 1, fmt::format("ptrtoint ptr {} to i64", pointer));
}

std::string LlvmWriter::stack_array(Type type, int count) {
  auto pointer = fresh();
  entry_ += fmt::format("  {} = alloca [{} x {}], align {}\n", pointer, count,
                        llvm_type(in_memory(type)), host().vector_bytes);
  return pointer;
}

Symbol LlvmWriter::from_memory(Type type, const Symbol& stored) {
  if (type != Type::boolean) return stored;
  return binary(Primitive::not_equal, stored, constant(Type::u8, 0));
}

Symbol LlvmWriter::to_memory(const Symbol& x) { return convert(in_memory(x.type), x); }

Symbol LlvmWriter::load(const std::string& pointer, Type type, int lanes) {
  const Type stored = in_memory(type);
  return from_memory(
      type, define(stored, lanes,
                   fmt::format("load {}, ptr {}, align 1", llvm_type(stored, lanes), pointer)));
}

void LlvmWriter::store(const std::string& pointer, const Symbol& x) {
  line("store {}, ptr {}, align 1", typed(to_memory(x)), pointer);
}

Symbol LlvmWriter::load_masked(const std::string& pointer, Type type, const Symbol& mask) {
  const Type stored = in_memory(type);
  const auto vector = llvm_type(stored, mask.lanes);
  const auto function =
      fmt::format("{} @llvm.masked.load.{}.p0", vector, intrinsic_suffix(stored, mask.lanes));
  declarations_.insert(
      fmt::format("{}(ptr, i32, {}, {})", function, llvm_type(mask.type, mask.lanes), vector));
  return from_memory(type, define(stored, mask.lanes,
                                  fmt::format("call {}(ptr {}, i32 1, {}, {} zeroinitializer)",
                                              function, pointer, typed(mask), vector)));
}

void LlvmWriter::store_masked(const std::string& pointer, const Symbol& x, const Symbol& mask) {
  const Symbol stored = to_memory(x);
  const auto function =
      fmt::format("void @llvm.masked.store.{}.p0", intrinsic_suffix(stored.type, x.lanes));
  declarations_.insert(fmt::format("{}({}, ptr, i32, {})", function,
                                   llvm_type(stored.type, x.lanes), llvm_type(mask.type, x.lanes)));
  line("call {}({}, ptr {}, i32 1, {})", function, typed(stored), pointer, typed(mask));
}

Symbol LlvmWriter::gather(const std::string& pointer, Type type, const Symbol& elements,
                          const Symbol& mask) {
  return gather_at(advance(pointer, type, elements), type, elements.lanes, mask);
}

Symbol LlvmWriter::gather_at(const std::string& pointers, Type type, int lanes,
                             const Symbol& mask) {
  const Type stored = in_memory(type);
  const auto vector = llvm_type(stored, lanes);
  const auto function = fmt::format("{} @llvm.masked.gather.{}.v{}p0", vector,
                                    intrinsic_suffix(stored, lanes), lanes);
  declarations_.insert(fmt::format("{}(<{} x ptr>, i32, {}, {})", function, lanes,
                                   llvm_type(Type::boolean, lanes), vector));
  const auto call = fmt::format("call {}(<{} x ptr> {}, i32 1, {}, {} zeroinitializer)", function,
                                lanes, pointers, typed(spread(mask, lanes)), vector);
  return from_memory(type, define(stored, lanes, call));
}

void LlvmWriter::lower_to(const std::string& pointer, const Symbol& x) {
  line("{} = atomicrmw umin ptr {}, {} monotonic", fresh(), pointer, typed(x));
}

void LlvmWriter::prefetch(const std::string& pointer, int cache) {
  declarations_.insert("void @llvm.prefetch.p0(ptr, i32, i32, i32)");
  line("call void @llvm.prefetch.p0(ptr {}, i32 0, i32 {}, i32 1)", pointer, 4 - cache);
}

void LlvmWriter::store_streaming(const std::string& pointer, const Symbol& x) {
  const Symbol stored = to_memory(x);
  const int bytes = x.lanes * size_of(x.type);
  const int alignment = std::gcd(bytes, host().vector_bytes);
  const Symbol misalignment = binary(Primitive::bit_and, address(pointer), literal(alignment - 1));
  // LLVM would carry a vector of three registers, say, across the branch element by element.
  const int width = alignment / size_of(x.type);
  std::vector<std::pair<std::string, std::string>> pieces;
  for (int first = 0; first < x.lanes; first += width) {
    pieces.emplace_back(typed(slice(stored, first, width)),
                        advance(pointer, x.type, literal(first)));
  }
  has_streamed_ = true;
  branch(
      binary(Primitive::equal, misalignment, literal(0)),
      [&] {
        for (const auto& [piece, place] : pieces)
          line("store {}, ptr {}, align {}, !nontemporal !{{i32 1}}", piece, place, alignment);
      },
      [&] {
        // Were it not volatile, LLVM would merge the two stores into a plain one.
        for (const auto& [piece, place] : pieces)
          line("store volatile {}, ptr {}, align 1", piece, place);
      });
}

LlvmWriter::Cell LlvmWriter::cell(const Symbol& initial, int lanes) {
  Cell result{fresh(), initial.type, lanes};
  entry_ += fmt::format("  {} = alloca {}\n", result.pointer, llvm_type(initial.type, lanes));
  set(result, initial);
  return result;
}

Symbol LlvmWriter::get(const Cell& cell) {
  return define(cell.type, cell.lanes,
                fmt::format("load {}, ptr {}", llvm_type(cell.type, cell.lanes), cell.pointer));
}

void LlvmWriter::set(const Cell& cell, const Symbol& x) {
  line("store {}, ptr {}", typed(spread(x, cell.lanes)), cell.pointer);
}

LlvmWriter::Cells LlvmWriter::cells(const std::vector<Symbol>& initial, int lanes) {
  Cells made;
  for (const Symbol& x : initial) made.push_back(cell(x, lanes));
  return made;
}

std::vector<Symbol> LlvmWriter::get(const Cells& cells) {
  std::vector<Symbol> values;
  for (const Cell& each : cells) values.push_back(get(each));
  return values;
}

void LlvmWriter::set(const Cells& cells, const std::vector<Symbol>& values) {
  for (std::size_t i = 0; i < cells.size(); ++i) set(cells[i], values[i]);
}

void LlvmWriter::branch(const Symbol& condition, const Body& likely, const Body& otherwise) {
  const auto yes = fresh("then");
  const auto no = fresh("else");
  const auto done = fresh("done");
  line("br {}, label %{}, label %{}, !prof !0", typed(condition), yes, no);
  label(yes);
  likely();
  line("br label %{}", done);
  label(no);
  if (otherwise) otherwise();
  line("br label %{}", done);
  label(done);
}

void LlvmWriter::repeat_while(const std::function<Symbol()>& condition, const Body& body) {
  const auto test = fresh("test");
  const auto step = fresh("step");
  const auto done = fresh("done");
  line("br label %{}", test);
  label(test);
  line("br {}, label %{}, label %{}", typed(condition()), step, done);
  label(step);
  body();
  line("br label %{}", test);
  label(done);
}

void LlvmWriter::count(const Symbol& begin, const Symbol& end, std::int64_t step,
                       const CountedBody& body) {
  const Cell counter = cell(begin);
  repeat_while([&] { return binary(Primitive::less, get(counter), end); },
               [&] {
                 const Symbol now = get(counter);
                 body(now);
                 set(counter, binary(Primitive::add, now, literal(step)));
               });
}

void LlvmWriter::return_unless(const Symbol& address) {
  const auto function = fresh();
  line("{} = inttoptr {} to ptr", function, typed(address));
  const Symbol goes_on =
      define(Type::boolean, 1, fmt::format("call zeroext i1 {}() cold", function));
  branch(
      goes_on, [] {},
      [&] {
        line("ret void");
        label(fresh("unreached"));
      });
}

std::string LlvmWriter::finish() const {
  std::string text;
  for (const std::string& declaration : declarations_) text += "declare " + declaration + '\n';
  for (const auto& [head, definition] : subroutines_) text += definition;
  text += "define void @kernel(ptr %arguments, ptr %tile, ptr %scratch) nounwind {\n";
  text += entry_ + body_;
  // Other threads may otherwise see the end of the task before its streamed stores.
  if (has_streamed_) text += "  fence seq_cst\n";
  return text + R"(  ret void
}
!0 = !{!"branch_weights", i32 30, i32 1}
!1 = !{!"branch_weights", i32 1, i32 2000}
)";
}

}  // namespace tilery::cpu
