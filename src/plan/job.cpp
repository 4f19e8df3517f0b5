#include "plan/job.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>
#include <typeinfo>

#include "core/overloaded.h"

namespace tilery::plan {
namespace {

/// Any more stay in the key, so that it is quick to write.
constexpr std::ptrdiff_t max_lengths = 32;

class KeyWriter final : public graph::Attributes {
 public:
  KeyWriter(Key& key, Lengths* lengths) : key_(key), lengths_(lengths) {}

  void add(std::int64_t number) { key_.words.push_back(number); }
  void add_identity(const void* immortal) { add(reinterpret_cast<std::intptr_t>(immortal)); }

  template <class T>
  void add_list(std::span<const T> list) {
    add(std::ssize(list));
    key_.words.append(list);
  }

  /// 0, 1 and -1 are structure: no plan serves both them and others.
  void add_length(std::int64_t length) {
    if (lengths_ == nullptr || (length >= -1 && length <= 1)) return add(length);
    const auto number = std::ranges::find(*lengths_, length) - lengths_->begin();
    if (number == max_lengths) {
      add(INT64_MIN);
      return add(length);
    }
    if (number == std::ssize(*lengths_)) lengths_->push_back(length);
    add(number + 2);
  }

  void add_node(const graph::Node& node, const graph::Definition& definition,
                std::span<const int> inputs) {
    static_assert(max_rank < 256);
    add(static_cast<std::int64_t>(inputs.size() << 24U | node.shape.size() << 16U |
                                  definition.operation.index() << 8U |
                                  static_cast<std::size_t>(node.dtype)));
    for (const auto extent : node.shape) add_length(extent);
    key_.words.append(inputs);
  }

  void add(const index::Expr& expr) {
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

  void add(const Placement& placement) {
    add(placement.buffer);
    add_length(placement.byte_offset);
    const auto strides =
        placement.strides != nullptr ? *placement.strides : std::span<const std::int64_t>();
    add(std::ssize(strides));
    for (const auto stride : strides) add_length(stride);
  }

  void add(const index::Map& map) {
    for (const index::Expr& expr : map) add(expr);
  }

  void add(std::string_view /*name*/, const Value& value) override {
    std::visit(Overloaded{[&](const Identity& identity) { add_identity(identity.address); },
                          [&](double number) { add(std::bit_cast<std::int64_t>(number)); },
                          [&](std::string_view text) { add_list<char>(text); },
                          [&]<class T>(std::span<const T> list) { add_list(list); },
                          [&](std::integral auto number) { add(std::int64_t{number}); }},
               value);
  }

  void add_attributes(const graph::Operation& operation) {
    std::visit(
        Overloaded{[&](const graph::Elementwise& each) { add_identity(each.function); },
                   [&](const graph::View& view) { add(view.map); },
                   [&](const graph::Concat& concat) { add(concat.axis); },
                   [&](const graph::Reduce& reduce) {
                     add_identity(reduce.reducer);
                     add(reduce.axes);
                     add(reduce.first_part);
                   },
                   [&](const graph::Gather& gather) {
                     add(gather.axes);
                     add(gather.map);
                   },
                   [&](const graph::Update& update) { add(update.region); },
                   [&](const graph::Call& call) { add_operator(*call.op); },
                   [&](const graph::Result& result) { add(result.number); }, [](const auto&) {}},
        operation);
  }

  void add_operator(const graph::Operator& op) {
    add_identity(&typeid(op));
    add_identity(op.name().data());
    const std::size_t count_at = key_.words.size();
    add(0);
    op.show(*this);
    key_.words[count_at] = static_cast<std::int64_t>(key_.words.size() - count_at);
  }

 private:
  Key& key_;
  Lengths* lengths_;
};

/// The last multiple of `alignment`, a power of two, that is not past the first element.
Anchor anchor_of(const graph::Stored& stored, int alignment) {
  const auto first = reinterpret_cast<std::intptr_t>(stored.buffer->data) + stored.byte_offset;
  return {&stored.buffer, stored.byte_offset - (first & (alignment - 1))};
}

}  // namespace

Key key_of(const graph::Operator& op, std::span<const graph::Type> operands) {
  Key result;
  KeyWriter key(result, nullptr);
  key.add_operator(op);
  for (const auto& [shape, dtype] : operands) {
    key.add(static_cast<std::int64_t>(dtype));
    key.add_list<std::int64_t>(shape);
  }
  return result;
}

Job::Job(const graph::Function& function, std::span<const graph::Stored> destinations,
         int pointer_alignment)
    : function(function) {
  sources.resize(function.size());
  const auto place = [&](const graph::Stored& stored, std::size_t buffer) {
    if (buffer == buffers.size()) buffers.push_back(anchor_of(stored, pointer_alignment));
    return Placement{static_cast<int>(buffer), stored.byte_offset - buffers[buffer].byte_offset,
                     &stored.strides};
  };
  const auto place_anew = [&] {
    buffers.emplace_back();
    return Placement{static_cast<int>(buffers.size() - 1)};
  };
  // A kernel counts from a pointer in whole numbers of one type.
  using Kind = std::tuple<const runtime::Buffer*, scalar::Type, std::int64_t>;
  // Searching is faster while they are few.
  constexpr std::size_t max_searched = 32;
  List<std::pair<Kind, std::size_t>> first_buffers;
  std::map<Kind, std::size_t> later_buffers;
  const auto buffer_of = [&](const graph::Stored& stored, DType dtype) {
    const scalar::Type type = scalar::part_type(dtype);
    const Kind kind{stored.buffer.get(), type, stored.byte_offset & (size_of(type) - 1)};
    for (const auto& [known, number] : first_buffers) {
      if (known == kind) return number;
    }
    if (first_buffers.size() < max_searched)
      return first_buffers.emplace_back(kind, buffers.size()).second;
    return later_buffers.try_emplace(kind, buffers.size()).first->second;
  };
  for (int entry = 0; entry < function.size(); ++entry) {
    if (const auto* stored = function.as<graph::Stored>(entry)) {
      // Views of one buffer share a pointer, so that their loads can be combined. It points at the
      // first view, so that x[i] - x[i - 1] has one plan for all i.
      sources[entry].placement = place(*stored, buffer_of(*stored, function.node(entry).dtype));
    } else if (const auto* constant = function.as<graph::Constant>(entry)) {
      sources[entry].first_scalar = static_cast<int>(scalars.size());
      scalars.append(constant->bits);
    } else if (function.as<graph::Parameter>(entry) != nullptr) {
      sources[entry].placement = place_anew();
    }
  }
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    outputs.push_back(i < destinations.size() ? place(destinations[i], buffers.size())
                                              : place_anew());
  }
}

Key Job::key(Lengths* lengths) const {
  Key result;
  KeyWriter key(result, lengths);
  key.add(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    key.add_node(function.node(entry), function.definition(entry), function.inputs(entry));
    if (function.as<graph::Stored>(entry) != nullptr) key.add(sources[entry].placement);
    key.add_attributes(function.definition(entry).operation);
  }
  key.add_list<int>(function.results);
  for (const Placement& output : outputs) key.add(output);
  return result;
}

}  // namespace tilery::plan
