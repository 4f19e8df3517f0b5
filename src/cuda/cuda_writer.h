#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/access_group.h"
#include "ir/code_writer.h"

namespace tilery::cuda {

using ir::Primitive;
using ir::Symbol;
using ir::Type;

/// Writes `extern "C" __global__ void kernel(...)` as CUDA C++, with a parameter for each argument
/// that there is room for. The index type is called `Index`.
class CudaWriter : public ir::CodeWriter {
 public:
  using Body = std::function<void()>;

  CudaWriter(const ir::Kernel& kernel, Type index_type) : CodeWriter(kernel, index_type) {}

  Symbol constant(Type type, std::uint64_t bits) override;
  Symbol argument(Type type, int slot) override;
  Symbol apply(Primitive primitive, Type type, std::span<const Symbol> args) override;
  std::vector<Symbol> iterate(const scalar::Loop& loop, std::span<const Symbol> inputs) override;

  std::string fresh(std::string_view prefix);
  void line(const std::string& text);
  /// `opening {`, the body, then `closing`.
  void scope(const std::string& opening, const Body& body, std::string_view closing = "}");
  Symbol define(Type type, const std::string& expression);
  /// A struct with a field of each of `types`, which `fields_of` spells.
  void declare_struct(const std::string& name, std::span<const Type> types);

  /// The parameter that points to a buffer.
  std::string buffer(int number, Type type, bool is_written);
  /// To the group's first member.
  std::string pointer(const ir::AccessGroup& group, bool is_written);
  /// One value for each member, in accesses as wide as alignment allows.
  std::vector<Symbol> load(const ir::AccessGroup& group);
  /// One such access, from member `start` on, if `guard` is empty or holds.
  std::vector<Symbol> load_piece(const ir::AccessGroup& group, const std::string& first,
                                 const std::string& guard, std::size_t start);
  /// Loads from `offset` values past `access`.
  Symbol address(const ir::Access& access, Type type);
  Symbol gather(const ir::Access& access, Type type, const Symbol& offset);
  void store(const ir::AccessGroup& group, const std::vector<Symbol>& values);

  /// A header takes time to parse, so only its users include it.
  void include(std::string_view header) { headers_.emplace(header); }

  /// The whole source, for blocks of `threads`.
  std::string finish(int threads);

 private:
  Symbol quotient(const Symbol& dividend, const index::Atom& atom) override;
  Symbol spell(Primitive primitive, Type type, std::span<const Symbol> args);

  std::string body_;
  int depth_ = 1;
  int names_ = 0;
  std::set<std::string> headers_;
  /// The type of each parameter that is a pointer, by slot.
  std::map<int, std::string> pointer_types_;
  std::map<ir::Expr, std::string> dividers_;
  /// By the name of a float: the half that it was widened from.
  std::map<std::string, std::string> widened_;
  /// By the name of a float: an operation on halves that gives it, rounded.
  std::map<std::string, std::string> in_halves_;
};

/// "float", "unsigned char".
std::string_view cuda_type(Type type);

/// The fields of `object`, whose struct was declared with `types`.
std::vector<Symbol> fields_of(std::string_view object, std::span<const Type> types);

}  // namespace tilery::cuda
