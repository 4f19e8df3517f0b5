// `compile` for C++, where a tensor is a value.
#include <algorithm>
#include <mutex>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/array/regions.h"
#include "ops/build.h"
#include "runtime/fork.h"
#include "tilery/compile.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/program.h"

namespace tilery::detail {
namespace {

using graph::Handle;
using graph::Stored;

constexpr std::size_t max_captures = 128;

template <class T>
using Few = SmallVector<T, 8>;

std::size_t first_place_of(std::span<const Tensor* const> tensors, std::size_t place) {
  return std::ranges::find(tensors, tensors[place]) - tensors.begin();
}

}  // namespace

/// The arguments in memory, and all that a capture depends on.
struct Bound {
  /// Of those that are not empty.
  Few<graph::DefinitionPtr> definitions;
  Few<void*> inputs;
  Few<Tensor> holders;
  SmallVector<std::int64_t, 64> signature;

  Bound(std::span<const Tensor* const> tensors, std::span<const Into> memory) {
    for (std::size_t place = 0; place < tensors.size(); ++place) {
      const graph::NodePtr& node = Handle::node(*tensors[place]);
      const std::size_t first = first_place_of(tensors, place);
      signature.push_back(static_cast<std::int64_t>(first << 16U | node->shape.size() << 8U |
                                                    static_cast<std::size_t>(node->dtype)));
      signature.push_back(node->device == Device::cpu() ? -1 : node->device.index());
      signature.append(node->shape);
      if (first == place && node->size > 0) add(*tensors[place]);
    }
    for (const auto& [data, dtype] : memory) {
      signature.push_back(static_cast<int>(dtype) * Program::alignment + Program::skew_of(data));
    }
  }

  void add(const Tensor& x) {
    const graph::NodePtr& node = Handle::node(x);
    graph::DefinitionPtr definition = node->definition();
    if (definition->as<Stored>() == nullptr) {
      eval(x);
      definition = node->definition();
    }
    const Stored& stored = *definitions.emplace_back(std::move(definition))->as<Stored>();
    inputs.push_back(stored.first());
    signature.push_back(Program::skew_of(stored.first()));
    signature.append(stored.strides);
    if (stored.buffer->origin == runtime::Buffer::Origin::mapped || node->device != Device::cpu()) {
      holders.push_back(x);
    }
  }
};

/// One call of the user's function, on stand-ins that it may assign to.
struct Invocation {
  std::vector<Tensor> results;
  std::vector<std::pair<std::size_t, Tensor>> assigned;

  /// `stand_in` gets each distinct tensor, and `number` each number with its device.
  Invocation(const Captures::Arguments& arguments, const Captures::Body& body,
             const std::function<Tensor(const Tensor&)>& stand_in,
             const std::function<Tensor(double, Device)>& number) {
    const auto tensors = arguments.tensors;
    std::vector<Tensor> own(tensors.size());
    std::vector<Tensor*> passed;
    for (std::size_t place = 0; place < tensors.size(); ++place) {
      passed.push_back(&own[first_place_of(tensors, place)]);
      if (passed.back() == &own[place]) own[place] = stand_in(*tensors[place]);
    }
    const auto floating = std::ranges::find_if(
        tensors, [](const Tensor* x) { return kind_of(x->dtype()) >= Kind::real; });
    const DType dtype = floating != tensors.end() ? real_dtype((*floating)->dtype()) : float64;
    std::vector<Tensor> numbers;
    for (const double value : arguments.numbers) {
      const Device device = tensors.empty() ? Device::cpu() : tensors[0]->device();
      numbers.push_back(astype(number(value, device), dtype));
    }
    const std::vector<Tensor> before = own;
    results = body(passed, numbers);
    for (std::size_t place = 0; place < tensors.size(); ++place) {
      if (Handle::node(*passed[place]) != Handle::node(before[passed[place] - own.data()])) {
        assigned.emplace_back(place, *passed[place]);
      }
    }
  }
};

static void check_fit(std::span<const Tensor> results, std::span<const Into> memory) {
  if (memory.size() != results.size()) {
    fail<ValueError>("into: {} results do not fit {} places", results.size(), memory.size());
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].dtype() == memory[i].dtype) continue;
    fail<TypeError>("into: result {} is {} and its memory {}; convert with astype", i,
                    name(results[i].dtype()), name(memory[i].dtype));
  }
}

static Captures::Outcome run_plainly(const Captures::Arguments& arguments,
                                     const Captures::Body& body, std::span<const Into> memory) {
  auto [results, assigned] =
      Invocation(arguments, body, std::identity(),
                 [](double value, Device device) { return full({}, value, {float64, device}); });
  if (memory.empty()) return {std::move(results), std::move(assigned)};
  check_fit(results, memory);
  std::vector<Destination> destinations;
  for (std::size_t i = 0; i < results.size(); ++i) {
    destinations.push_back({results[i], memory[i].data, memory[i].dtype});
  }
  for (const auto& [place, value] : assigned) eval(value);
  eval_into(destinations);
  return {{}, std::move(assigned)};
}

/// A capture for one signature.
struct Entry {
  std::vector<std::int64_t> signature;
  std::string others;
  std::optional<Program> program;
  /// Of the results, and then of the tensors at `assigned`.
  graph::Types types;
  std::vector<std::size_t> assigned;
  std::vector<std::int64_t> bytes;
  /// For each input, from its lowest element to its first.
  std::vector<std::int64_t> bytes_before;

  Entry(const Bound& bound, const Captures::Arguments& arguments, const Captures::Body& body,
        std::span<const Into> memory)
      : signature(bound.signature.begin(), bound.signature.end()), others(arguments.others) {
    Capture capture;
    std::size_t input = 0;
    const auto parameter = [&](const Tensor& x) {
      if (x.size() == 0) return x;
      const Stored& stored = *bound.definitions[input++]->as<Stored>();
      const auto [before, span] = byte_span(x.shape(), stored.strides, x.dtype());
      const Layout layout(x.shape(), stored.strides, before / itemsize(x.dtype()));
      const Shape shape = layout.is_row_major() ? x.shape() : Shape{span / itemsize(x.dtype())};
      bytes_before.push_back(before);
      return ops::view_of(capture.add_input(shape, x.dtype(), x.device(),
                                            Program::skew_of(stored.first() - before)),
                          layout);
    };
    auto [values, changes] = Invocation(arguments, body, parameter, [&](double, Device device) {
      return capture.add_number(device);
    });
    if (!memory.empty()) check_fit(values, memory);
    for (auto& [place, value] : changes) {
      assigned.push_back(place);
      values.push_back(std::move(value));
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      types.push_back(Handle::node(values[i])->type());
      bytes.push_back(byte_count(values[i].shape(), values[i].dtype()));
      if (values[i].size() == 0) continue;
      capture.add_output(values[i], i < memory.size()
                                        ? std::optional(Program::skew_of(memory[i].data))
                                        : std::nullopt);
    }
    program = capture.finish();
  }

  bool overlaps(const Bound& bound, std::span<const Into> memory) const {
    for (std::size_t i = 0; i < memory.size(); ++i) {
      const auto* const low = static_cast<const std::byte*>(memory[i].data);
      const auto meets = [&](const void* data, std::int64_t size) {
        return data < low + bytes[i] && low < static_cast<const std::byte*>(data) + size;
      };
      for (const graph::DefinitionPtr& definition : bound.definitions) {
        const runtime::Buffer& buffer = *definition->as<Stored>()->buffer;
        if (meets(buffer.data, buffer.bytes)) return true;
      }
      for (std::size_t j = 0; j < i; ++j) {
        if (meets(memory[j].data, bytes[j])) return true;
      }
      if (program->reads(low, bytes[i])) return true;
    }
    return false;
  }

  std::optional<Captures::Outcome> replay(Bound& bound, std::span<const double> numbers,
                                          std::span<const Into> memory) const {
    if (!program || overlaps(bound, memory)) return std::nullopt;
    const Device device = program->device();
    Captures::Outcome outcome;
    Few<void*> outputs;
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (i < memory.size()) {
        if (bytes[i] > 0) outputs.push_back(memory[i].data);
        continue;
      }
      const auto [value, data] = Program::allocate(types[i].shape, types[i].dtype, device);
      if (bytes[i] > 0) outputs.push_back(data);
      if (const auto left = types.size() - i; left > assigned.size()) {
        outcome.results.push_back(value);
      } else {
        outcome.assigned.emplace_back(assigned[assigned.size() - left], value);
      }
    }
    for (std::size_t i = 0; i < bytes_before.size(); ++i) {
      bound.inputs[i] = static_cast<std::byte*>(bound.inputs[i]) - bytes_before[i];
    }
    if (!program->run({bound.inputs, numbers, outputs, bound.holders})) return std::nullopt;
    if (!memory.empty() && device != Device::cpu()) synchronize(device);
    return outcome;
  }
};

struct Captures::State {
  graph::SpinLock lock;
  /// The last used comes first.
  std::vector<std::shared_ptr<const Entry>> entries;

  std::shared_ptr<const Entry> find(const Bound& bound, std::string_view others) {
    const std::lock_guard reading(lock);
    const auto found = std::ranges::find_if(entries, [&](const auto& entry) {
      return std::ranges::equal(entry->signature, bound.signature) && entry->others == others;
    });
    if (found == entries.end()) return nullptr;
    std::rotate(entries.begin(), found, found + 1);
    return entries[0];
  }

  void insert(std::shared_ptr<const Entry> entry) {
    // Declared before the lock, so that it is destroyed outside it.
    std::shared_ptr<const Entry> evicted;
    const runtime::ForkGuard while_writing;
    const std::lock_guard writing(lock);
    if (entries.size() == max_captures) {
      evicted = std::move(entries.back());
      entries.pop_back();
    }
    entries.insert(entries.begin(), std::move(entry));
  }
};

Captures::Captures() : state_(std::make_shared<State>()) {}

Captures::Outcome Captures::call(const Arguments& arguments, const Body& body,
                                 std::span<const Into> memory) const {
  if (Program::can_replay()) {
    Bound bound(arguments.tensors, memory);
    auto entry = state_->find(bound, arguments.others);
    if (!entry) state_->insert(entry = std::make_shared<Entry>(bound, arguments, body, memory));
    if (auto outcome = entry->replay(bound, arguments.numbers, memory)) return *std::move(outcome);
  }
  return run_plainly(arguments, body, memory);
}

}  // namespace tilery::detail
