#include "cpu/element_loop.h"

#include <algorithm>
#include <set>
#include <utility>

#include "cpu/jit.h"
#include "cpu/llvm_writer.h"

namespace tilery::cpu {
namespace {

constexpr std::size_t max_unrolled_code = 8;

class LoopEmitter {
 public:
  LoopEmitter(const scalar::Program& program, int arity)
      : program_(program), arity_(arity), parts_(static_cast<int>(program.inputs.size()) / arity) {}

  std::string finish() && {
    // In the order of `ElementLoop::Arguments`.
    const Symbol length = writer_.argument(Type::i64, writer_.arguments().add_scalar(0));
    result_ = writer_.buffer(0);
    for (int operand = 0; operand < arity_; ++operand) {
      const std::string first = writer_.buffer(1 + operand);
      rows_.push_back(
          {first, writer_.argument(Type::i64, writer_.arguments().add_scalar(1 + operand))});
    }
    const int lanes = host().vector_bytes / widest_size(program_);
    // A short program would spend its time on the loop itself.
    const bool is_short = program_.code.size() <= max_unrolled_code && program_.loops.empty();
    const int unrolled = is_short ? 4 * lanes : lanes;
    Symbol begin = writer_.literal(0);
    for (const int width : std::set<int, std::greater<>>{unrolled, lanes, 1}) {
      const Symbol end = writer_.binary(Primitive::bit_and, length, writer_.literal(-width));
      steps(std::exchange(begin, end), end, width);
    }
    return writer_.finish();
  }

 private:
  struct Row {
    std::string first;
    Symbol repeated;
  };

  void steps(const Symbol& begin, const Symbol& end, int lanes) {
    writer_.count(begin, end, lanes, [&](const Symbol& position) {
      std::vector<Symbol> inputs;
      for (const Row& row : rows_) {
        const Type type = program_.inputs[inputs.size()];
        const auto parts = writer_.cells(std::vector(parts_, writer_.constant(type, 0)), lanes);
        writer_.branch(
            writer_.binary(Primitive::equal, row.repeated, writer_.literal(0)),
            [&] { writer_.set(parts, load(at(row.first, type, parts_, position), type, lanes)); },
            [&] { writer_.set(parts, load(row.first, type, 1)); });
        for (const Symbol& part : writer_.get(parts)) inputs.push_back(part);
      }
      store(writer_.call(program_, inputs), position, lanes);
    });
  }

  std::string at(const std::string& first, Type type, int parts, const Symbol& position) {
    return writer_.advance(first, type,
                           writer_.binary(Primitive::multiply, position, writer_.literal(parts)));
  }

  std::vector<Symbol> load(const std::string& pointer, Type type, int lanes) {
    const Symbol all = writer_.load(pointer, type, lanes * parts_);
    std::vector<Symbol> parts(parts_);
    for (int part = 0; part < parts_; ++part) parts[part] = writer_.slice(all, part, lanes, parts_);
    return parts;
  }

  void store(const std::vector<Symbol>& parts, const Symbol& position, int lanes) {
    const auto count = static_cast<int>(parts.size());
    std::vector<Symbol> wide(count);
    for (int part = 0; part < count; ++part) wide[part] = writer_.spread(parts[part], lanes);
    std::vector<int> picks(static_cast<std::size_t>(count) * lanes);
    for (int i = 0; i < count * lanes; ++i) picks[i] = i % count * lanes + i / count;
    const Symbol all = writer_.join(wide);
    writer_.store(at(result_, all.type, count, position),
                  count > 1 ? writer_.shuffle(all, all, picks) : all);
  }

  const scalar::Program& program_;
  int arity_;
  int parts_;
  ir::Kernel no_kernel_;
  LlvmWriter writer_{no_kernel_};
  std::string result_;
  std::vector<Row> rows_;
};

}  // namespace

ElementLoop::ElementLoop(const scalar::Function& function, int arity)
    : code_(load_kernel(LoopEmitter(function.program, arity).finish())) {}

}  // namespace tilery::cpu
