#include "ops/custom/traced_reducer.h"

#include <cmath>
#include <map>
#include <mutex>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/interned.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/indexing/selection.h"
#include "runtime/fork.h"
#include "scalar/merging.h"
#include "scalar/tracer.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// Each field is an input of one node, and a kernel has room for twice as many.
constexpr std::size_t max_fields = 32;

Traced trace_lift(const Reducer& reducer, std::vector<DType> dtypes, Device device) {
  if (!reducer.lift || !reducer.merge) fail<ValueError>("reduce: lift or merge is missing");
  if (reducer.identity.empty() || reducer.identity.size() > max_fields) {
    fail<ValueError>("reduce: a state has 1 to {} fields, and the identity has {}", max_fields,
                     reducer.identity.size());
  }
  if (dtypes.empty()) fail<ValueError>("reduce: there is no input");
  for (DType& dtype : dtypes) dtype = accumulating_dtype(dtype);
  dtypes.push_back(int64);
  return {"reduce: lift", dtypes, device, [&](const Fields& args) {
            return reducer.lift(Fields(args.begin(), args.end() - 1), args.back());
          }};
}

/// The dtypes of a state that holds both `state` and the `fields` that `function` returned.
std::vector<DType> promoted(std::vector<DType> state, const Tuple& fields, const char* function) {
  if (fields.size() != state.size()) {
    fail<ValueError>("reduce: the identity has {} fields, but {} returned {}", state.size(),
                     function, fields.size());
  }
  for (std::size_t i = 0; i < state.size(); ++i) {
    const Tensor* tensor = fields[i].tensor();
    state[i] = accumulating_dtype(tensor != nullptr ? result_type(state[i], tensor->dtype())
                                                    : result_type(state[i], *fields[i].scalar()));
  }
  return state;
}

Tuple identity_of(const Reducer& reducer) {
  return {reducer.identity.begin(), reducer.identity.end()};
}

bool is_infinite(const Scalar& number) {
  const auto* real = std::get_if<double>(&number.value());
  return real != nullptr && std::isinf(*real);
}

/// Whether `program` does nothing with the marked inputs but compare them with each other and
/// select among them.
bool only_chooses(const scalar::Program& program, const std::vector<bool>& marked) {
  using scalar::Primitive;
  bool chooses = true;
  const std::vector<int> inputs(marked.begin(), marked.end());
  scalar::replay<int>(
      program, inputs, [](scalar::Type, std::uint64_t) { return 0; },
      [&](Primitive primitive, scalar::Type, std::span<const int> args) {
        const auto count = std::ranges::count(args, 1);
        chooses &= count == 0 ||
                   (count == 2 && primitive >= Primitive::equal && primitive <= Primitive::select);
        return primitive == Primitive::select && count > 0 ? 1 : 0;
      },
      [&](const scalar::Loop&, std::span<const int> args) {
        chooses &= std::ranges::count(args, 1) == 0;
        return std::vector<int>(args.size());
      });
  return chooses;
}

Fields parts_of(Fields fields, int axis, const Index& index) {
  for (Tensor& x : fields) x = std::as_const(x)[index_along(axis, index)];
  return fields;
}

/// A field that `merge` makes a constant has no shape of its own.
Fields one_after_another(Fields fields, const Fields& later, int axis) {
  Shape shape;
  for (const Tensor& x : later) shape = broadcast_shapes(shape, x.shape());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i] = concat({fields[i], broadcast_to(later[i], shape)}, axis);
  }
  return fields;
}

}  // namespace

ReducerInputs::ReducerInputs(std::string_view operation, const std::vector<Tensor>& inputs)
    : device(inputs.empty() ? Device::cpu() : inputs[0].device()) {
  for (const Tensor& x : inputs) {
    check_same_device(operation, device, x.device());
    shape = broadcast_shapes(operation, shape, x.shape());
    dtypes.push_back(x.dtype());
  }
}

TracedReducer::TracedReducer(const Reducer& reducer, const std::vector<DType>& inputs,
                             Device device)
    : reducer_(reducer),
      device_(device),
      lift_(trace_lift(reducer, inputs, device)),
      state_(
          promoted(promoted(std::vector(reducer.identity.size(), bool_), lift_.results(), "lift"),
                   identity_of(reducer), "identity")),
      merge_(settled_merge()) {
  keep_integers_exact();
}

void TracedReducer::keep_integers_exact() {
  std::vector<DType> exact = state_;
  std::vector<bool> marked;
  for (std::size_t i = 0; i < state_.size(); ++i) {
    const Tensor* lifted = lift_.results()[i].tensor();
    const bool is_rounded = lifted != nullptr && state_[i] == float64 &&
                            (lifted->dtype() == int64 || lifted->dtype() == uint64) &&
                            is_infinite(reducer_.identity[i]);
    if (is_rounded) exact[i] = lifted->dtype();
    marked.insert(marked.end(), scalar::part_count(state_[i]), is_rounded);
  }
  if (exact == state_) return;
  const std::vector<bool> both = joined(marked, marked);
  if (!only_chooses(merge_.program(as_state(merge_.results())), both)) return;
  state_ = exact;
  merge_ = settled_merge();
}

Traced TracedReducer::settled_merge() {
  while (true) {
    const std::vector<DType> both = joined(state_, state_);
    Traced merge("reduce: merge", both, device_, [&](const Fields& args) {
      const auto middle = args.begin() + std::ssize(state_);
      return reducer_.merge(Fields(args.begin(), middle), Fields(middle, args.end()));
    });
    const auto wider = promoted(state_, merge.results(), "merge");
    if (wider == state_) return merge;
    state_ = wider;
  }
}

Fields TracedReducer::as_state(const Tuple& fields) const {
  Fields state;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    state.push_back(to_tensor("reduce", fields[i], state_[i], device_).to(device_));
  }
  return state;
}

Fields TracedReducer::identity() const {
  Tuple fields = identity_of(reducer_);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!is_integer(state_[i]) || !is_infinite(reducer_.identity[i])) continue;
    const auto limits = iinfo(state_[i]);
    const bool is_highest = std::get<double>(reducer_.identity[i].value()) > 0;
    fields[i] = is_highest ? Scalar(limits.max) : Scalar(limits.min);
  }
  return as_state(fields);
}

Fields TracedReducer::lift(const std::vector<Tensor>& inputs, const Tensor& index) const {
  Fields args;
  for (const Tensor& x : inputs) args.push_back(astype(x, accumulating_dtype(x.dtype())));
  args.push_back(index);
  return lift_.apply(as_state(lift_.results()), args);
}

Fields TracedReducer::lift_over(const std::vector<Tensor>& inputs, const Shape& shape,
                                const std::vector<int>& axes) const {
  Shape counted(shape.size(), 1);
  for (const int axis : axes) counted[axis] = shape[axis];
  Fields state = lift(inputs, reshape(make_positions(element_count(counted), device_), counted));
  for (Tensor& field : state) {
    if (field.shape() != shape) field = broadcast_to(field, shape);
  }
  return state;
}

Fields TracedReducer::merge(const Fields& a, const Fields& b) const {
  return merge_.apply(as_state(merge_.results()), joined(a, b));
}

Fields TracedReducer::reduced_in_rounds(Fields state) const {
  const int axis = state[0].ndim() - 1;
  for (std::int64_t count = state[0].shape().back(); count > 1; count -= count / 2) {
    const std::int64_t half = count / 2;
    const Fields pairs =
        merge(parts_of(state, axis, Slice{0, half}), parts_of(state, axis, Slice{-half}));
    state = one_after_another(parts_of(state, axis, Slice{half, -half}), pairs, axis);
  }
  return parts_of(state, axis, 0);
}

Fields TracedReducer::scanned_in_rounds(Fields state, int axis) const {
  for (std::int64_t reach = 1; reach < state[0].shape()[axis]; reach *= 2) {
    const Fields later =
        merge(parts_of(state, axis, Slice{0, -reach}), parts_of(state, axis, Slice{reach}));
    state = one_after_another(parts_of(state, axis, Slice{0, reach}), later, axis);
  }
  return state;
}

Fields TracedReducer::finish(const Fields& state) const {
  if (!reducer_.finish) return state;
  const Traced finish("reduce: finish", state_, device_, reducer_.finish);
  if (finish.results().empty()) fail<ValueError>("reduce: finish returned nothing");
  Fields results;
  for (const Operand& result : finish.results()) {
    const Tensor* tensor = result.tensor();
    const DType dtype = tensor != nullptr ? tensor->dtype() : default_dtype(*result.scalar());
    results.push_back(to_tensor("reduce", result, dtype, device_).to(device_));
  }
  results = finish.apply(results, state);
  for (Tensor& result : results) {
    if (result.shape() != state[0].shape()) result = broadcast_to(result, state[0].shape());
  }
  return results;
}

const scalar::Reducer& TracedReducer::state_merger() const {
  scalar::Tracer tracer;
  scalar::Values parts;
  for (const DType dtype : state_) {
    for (const scalar::Value& part : tracer.input(dtype)) parts.push_back(part);
  }
  scalar::Reducer merger{.name = "user reducer",
                         .identity = merge_.program(identity()),
                         .lift = {},
                         .merge = merge_.program(as_state(merge_.results())),
                         .finish = tracer.finish(parts)};
  merger.identity.inputs.clear();
  tracer.input(scalar::Type::i64);
  merger.lift = tracer.finish(parts);

  using Known = std::map<std::pair<scalar::Program, scalar::Program>, scalar::Reducer>;
  static constinit Interned<std::unique_ptr<Known>> known;
  static constinit runtime::Mutex mutex;
  std::pair key(merger.identity, merger.merge);
  const std::lock_guard lock(mutex);
  return known.get([] { return std::make_unique<Known>(); })
      ->try_emplace(std::move(key), std::move(merger))
      .first->second;
}

}  // namespace tilery::ops
