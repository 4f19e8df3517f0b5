#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/code_writer.h"

namespace tilery::cpu {

using ir::Primitive;
using ir::Symbol;
using ir::Type;

/// Writes `void kernel(ptr %arguments, ptr %tile, ptr %scratch)` as LLVM IR. Scalars and vectors
/// mix freely: a scalar is spread over the lanes of the vectors that it meets.
class LlvmWriter : public ir::CodeWriter {
 public:
  using Body = std::function<void()>;
  using CountedBody = std::function<void(const Symbol&)>;

  /// A variable, which LLVM will keep in registers.
  struct Cell {
    std::string pointer;
    Type type;
    int lanes;
  };
  using Cells = std::vector<Cell>;

  /// Code that `is_interruptible` must run as a task of `runtime::parallel_for`.
  explicit LlvmWriter(const ir::Kernel& kernel, bool is_interruptible = false)
      : CodeWriter(kernel, Type::i64), is_interruptible_(is_interruptible) {}

  Symbol constant(Type type, std::uint64_t bits) override;
  Symbol argument(Type type, int slot) override;
  Symbol apply(Primitive primitive, Type type, std::span<const Symbol> args) override;
  std::vector<Symbol> iterate(const scalar::Loop& loop, std::span<const Symbol> inputs) override;

  /// From now on each function that would be inlined has one copy, which compiles faster.
  void share_inline_math() { shares_inline_math_ = true; }

  // Lanes.
  Symbol spread(const Symbol& x, int lanes);
  /// 0, 1, 2, ...
  static Symbol lane_numbers(Type type, int lanes);
  /// Picks from the lanes of `a` followed by those of `b`. One pick gives a scalar.
  Symbol shuffle(const Symbol& a, const Symbol& b, const std::vector<int>& picks);
  Symbol slice(const Symbol& x, int first, int count, int step = 1);
  /// The lanes of all `parts`, which are alike, in order.
  Symbol join(std::span<const Symbol> parts);
  /// Whether a boolean holds in every lane.
  Symbol in_all_lanes(const Symbol& x);
  Symbol in_any_lane(const Symbol& x);
  /// From now on only these lanes hold elements, or all of them. No loop waits for the others.
  void set_live_lanes(std::optional<Symbol> mask) { live_lanes_ = std::move(mask); }

  // Memory. A boolean is a byte there.
  std::string buffer(int number);
  /// The tile's offset and size in one dimension.
  Symbol tile_offset(std::size_t dimension) { return tile_word(2 * dimension); }
  Symbol tile_size(std::size_t dimension) { return tile_word(2 * dimension + 1); }
  std::string advance(const std::string& pointer, Type type, const Symbol& elements);
  std::string either(const Symbol& condition, const std::string& first, const std::string& second);
  Symbol address(const std::string& pointer);
  std::string stack_array(Type type, int count);
  Symbol load(const std::string& pointer, Type type, int lanes);
  void store(const std::string& pointer, const Symbol& x);
  /// Both touch only the lanes in `mask`; the others load as 0.
  Symbol load_masked(const std::string& pointer, Type type, const Symbol& mask);
  void store_masked(const std::string& pointer, const Symbol& x, const Symbol& mask);
  /// Likewise, each lane from so many elements past `pointer`.
  Symbol gather(const std::string& pointer, Type type, const Symbol& elements, const Symbol& mask);
  /// Atomically, to the smaller of the unsigned `x` and what is there.
  void lower_to(const std::string& pointer, const Symbol& x);
  /// Into the first or the second cache. Any address will do.
  void prefetch(const std::string& pointer, int cache = 1);
  /// Bypasses the caches if `pointer` is aligned for it.
  void store_streaming(const std::string& pointer, const Symbol& x);

  // Control.
  Cell cell(const Symbol& initial, int lanes = 1);
  Symbol get(const Cell& cell);
  void set(const Cell& cell, const Symbol& x);
  Cells cells(const std::vector<Symbol>& initial, int lanes);
  std::vector<Symbol> get(const Cells& cells);
  void set(const Cells& cells, const std::vector<Symbol>& values);
  void branch(const Symbol& condition, const Body& likely, const Body& otherwise = {});
  void repeat_while(const std::function<Symbol()>& condition, const Body& body);
  void count(const Symbol& begin, const Symbol& end, const CountedBody& body) {
    count(begin, end, 1, body);
  }
  void count(const Symbol& begin, const Symbol& end, std::int64_t step, const CountedBody& body);
  /// Calls the `bool()` at `address`, and leaves the kernel if it gives false.
  void return_unless(const Symbol& address);

  /// The whole module.
  std::string finish() const;

 private:
  Symbol quotient(const Symbol& dividend, const index::Atom& atom) override;

  std::string fresh(std::string_view prefix = "%v") {
    return fmt::format("{}{}", prefix, ++names_);
  }
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  Symbol define(Type type, int lanes, const std::string& instruction);
  void label(const std::string& name) { body_ += name + ":\n"; }

  Symbol call_function(const std::string& name, Type type, std::span<const Symbol> args);
  Symbol call_library(Primitive primitive, Type type, std::span<const Symbol> args);
  using VectorFunction = std::function<Symbol(std::span<const Symbol>)>;
  Symbol in_native_vectors(std::span<const Symbol> args, const VectorFunction& function);
  Symbol call_subroutine(Primitive primitive, const scalar::Program& program,
                         std::span<const Symbol> args);
  Symbol apply_packed(Primitive primitive, std::span<const Symbol> words);
  Symbol apply_quick(Primitive primitive, Type type, std::span<const Symbol> args);
  Symbol gather_at(const std::string& pointers, Type type, int lanes, const Symbol& mask);
  Symbol load_at(const Symbol& address, Type type);
  void poll_in_loop();
  Symbol exact_double(const Symbol& integer);
  Symbol cast(Primitive primitive, Type type, const Symbol& x);
  Symbol tile_word(std::size_t number);
  Symbol from_memory(Type type, const Symbol& stored);
  Symbol to_memory(const Symbol& x);

  std::string entry_;
  std::string body_;
  std::set<std::string> declarations_;
  std::map<std::pair<int, Type>, Symbol> arguments_read_;
  std::map<int, std::string> buffers_read_;
  /// Their definitions, by their heads.
  std::map<std::string, std::string> subroutines_;
  int names_ = 0;
  bool shares_inline_math_ = false;
  bool is_interruptible_;
  std::optional<Symbol> live_lanes_;
  std::optional<Cell> steps_to_poll_;
  bool is_inlining_math_ = false;
  bool has_streamed_ = false;
};

/// "float", "<8 x i32>".
std::string llvm_type(Type type, int lanes = 1);
/// "float %v3".
std::string typed(const Symbol& x);
/// What an intrinsic's name ends in: "v8f32".
std::string intrinsic_suffix(Type type, int lanes);

}  // namespace tilery::cpu
