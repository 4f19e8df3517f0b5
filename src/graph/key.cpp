#include "graph/key.h"

#include <algorithm>
#include <bit>
#include <typeinfo>

#include "core/overloaded.h"

namespace tilery::graph {

void KeyWriter::add_length(std::int64_t length) {
  // Any more stay in the key, so that it is quick to write.
  constexpr std::ptrdiff_t max_lengths = 32;
  // 0, 1 and -1 are structure: no plan serves both them and others.
  if (lengths_ == nullptr || (length >= -1 && length <= 1)) return add(length);
  const auto number = std::ranges::find(*lengths_, length) - lengths_->begin();
  if (number == max_lengths) {
    add(INT64_MIN);
    return add(length);
  }
  if (number == std::ssize(*lengths_)) lengths_->push_back(length);
  add(number + 2);
}

void KeyWriter::add_node(const Node& node, const Definition& definition,
                         std::span<const int> inputs) {
  static_assert(max_rank < 256);
  add(static_cast<std::int64_t>(inputs.size() << 24U | node.shape.size() << 16U |
                                definition.operation.index() << 8U |
                                static_cast<std::size_t>(node.dtype)));
  for (const auto extent : node.shape) add_length(extent);
  words_.append(inputs);
}

void KeyWriter::add(const index::Expr& expr) {
  add_length(expr.constant());
  add(std::ssize(expr.terms()));
  for (const auto& [coefficient, atom] : expr.terms()) {
    add_length(coefficient);
    add(static_cast<std::int64_t>(atom->kind) * index::max_variables + atom->var);
    if (atom->kind == index::Atom::Kind::variable) continue;
    add_length(atom->bound);
    add(atom->operand);
  }
}

void KeyWriter::add(const index::Map& map) {
  for (const index::Expr& expr : map) add(expr);
}

void KeyWriter::add(std::string_view /*name*/, const Value& value) {
  std::visit(Overloaded{[&](const Identity& identity) { add_identity(identity.address); },
                        [&](double number) { add(std::bit_cast<std::int64_t>(number)); },
                        [&](std::string_view text) { add_list<char>(text); },
                        [&]<class T>(std::span<const T> list) { add_list(list); },
                        [&](std::integral auto number) { add(std::int64_t{number}); }},
             value);
}

void KeyWriter::add_attributes(const Operation& operation) {
  std::visit(Overloaded{[&](const Elementwise& each) { add_identity(each.function); },
                        [&](const View& view) { add(view.map); },
                        [&](const Concat& concat) { add(concat.axis); },
                        [&](const Reduce& reduce) {
                          add_identity(reduce.reducer);
                          add(reduce.axes);
                          add(reduce.first_part);
                        },
                        [&](const Gather& gather) {
                          add(gather.axes);
                          add(gather.map);
                        },
                        [&](const Update& update) { add(update.region); },
                        [&](const Call& call) { add_operator(*call.op); },
                        [&](const Result& result) { add(result.number); }, [](const auto&) {}},
             operation);
}

void KeyWriter::add_operator(const Operator& op) {
  add_identity(&typeid(op));
  add_identity(op.name().data());
  const std::size_t count_at = words_.size();
  add(0);
  op.show(*this);
  words_[count_at] = static_cast<std::int64_t>(words_.size() - count_at);
}

bool are_alike(const Operation& a, const Operation& b) {
  const auto* call = std::get_if<Call>(&a);
  if (a.index() != b.index() || (call != nullptr && call->op->runs_users_code())) return false;
  KeyWords first;
  KeyWords second;
  KeyWriter(first).add_attributes(a);
  KeyWriter(second).add_attributes(b);
  return std::ranges::equal(first, second);
}

}  // namespace tilery::graph
