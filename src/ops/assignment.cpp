#include "ops/assignment.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/calls.h"
#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "graph/trace.h"
#include "ops/build.h"
#include "ops/indexing/scatter.h"
#include "runtime/supervision.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;

Tensor private_copy(const Tensor& x) {
  return Handle::wrap(exec::copies_of(std::vector{Handle::node(x)})[0]);
}

/// Whether `x` reads `target`, which is evaluated, and is the smaller thing to copy. In
/// `x[i] = x[i - 1] + 1` only the value holds on to x.
bool pins(const Tensor& x, const Tensor& target) {
  return x.size() > 0 && x.size() <= target.size() / 2 &&
         graph::reads(Handle::node(x), *exec::stored_in_place(Handle::node(target)).buffer);
}

/// `fitted`, but no longer holding on to `target` if that is cheap.
Tensor fitted_apart(std::string_view operation, Operand value, const Tensor& target,
                    const Shape& shape) {
  const Operand given(std::move(value));
  Tensor source = fitted(operation, given, target, shape);
  if (element_count(shape) == 0 || !pins(source, target)) return source;
  // Its own node gets the copy, since an interpreter keeps a handle to it.
  exec::detach(Handle::node(*given.tensor()));
  source = fitted(operation, given, target, shape);
  return pins(source, target) ? private_copy(source) : source;
}

/// Whether writing `x` takes one short pass that cannot fail half way, once its calls have run.
bool is_one_pass(const Tensor& x) {
  const graph::Trace trace({&Handle::node(x), 1});
  return std::ranges::none_of(trace.entries, [](const graph::Trace::Entry& entry) {
    const graph::Definition& definition = *entry.definition;
    const auto* stored = definition.as<graph::Stored>();
    return definition.as<graph::Reduce>() != nullptr || definition.as<graph::Concat>() != nullptr ||
           (stored != nullptr && stored->buffer->origin == runtime::Buffer::Origin::mapped);
  });
}

void write_view(const Tensor& target, const Selection& view, const Tensor& source) {
  const Tensor part = make_view(target, view.shape, view.map);
  exec::write(Handle::node(broadcast_to(source, view.shape)), exec::stored(Handle::node(part)));
}

/// What may fail or take long comes before the first element is written.
void write_view_whole(const Tensor& target, const Selection& view, Tensor source) {
  exec::run_calls({&Handle::node(source), 1});
  const auto scope = exec::Scope::current(target.device());
  if (scope || !is_one_pass(source)) source = private_copy(source);
  std::optional<exec::Scope::Pause> in_memory;
  if (scope) in_memory.emplace(*scope);
  const runtime::Uninterrupted uninterrupted;
  write_view(target, view, source);
}

void assign_view(std::string_view operation, Tensor& target, const Selection& view, Operand value) {
  const Tensor source = fitted_apart(operation, std::move(value), target, view.shape);
  if (element_count(view.shape) == 0) return;
  exec::stored_in_place(Handle::node(target));
  if (exec::is_sole_holder(Handle::node(target))) return write_view_whole(target, view, source);
  Tensor copy = private_copy(target);
  write_view(copy, view, source);
  target = std::move(copy);
}

/// The view with `value` under its lone mask, if that is the same for all set elements.
std::optional<Tensor> filled_under_mask(std::string_view operation, const Tensor& target,
                                        const Selection& view, const Operand& value) {
  const Lookup& mask = *view.lone_mask();
  const int mask_end = mask.axis + mask.indices.ndim();
  Shape picked = view.shape;
  picked.erase(picked.begin() + mask.axis, picked.begin() + mask_end);
  picked.insert(picked.begin() + view.axes_before, 1);

  Shape given = value.tensor() != nullptr ? value.tensor()->shape() : Shape{};
  while (!given.empty() && given[0] == 1) given.erase(given.begin());
  if (!broadcasts_to(given, picked)) return std::nullopt;
  given.insert(given.begin(), picked.size() - given.size(), 1);
  given.erase(given.begin() + view.axes_before);
  given.insert(given.begin() + mask.axis, mask.indices.ndim(), 1);

  Shape aligned = mask.indices.shape();
  aligned.resize(view.shape.size() - mask.axis, 1);
  return where(reshape(beside(operation, mask.indices, target), aligned),
               reshape(fitted(operation, value, target, picked), given),
               make_view(target, view.shape, view.map));
}

/// Nothing is gained by storing a pending target first, nor can a streamed one be written to.
bool may_write_to(const Tensor& target) {
  return Handle::node(target)->definition()->as<graph::Stored>() != nullptr &&
         !exec::Scope::current(target.device());
}

/// As in `x[argmax(x)] = 0`, indices may be all that holds on to the target.
void set_lookups_apart(const Selection& view, const Tensor& target) {
  if (!may_write_to(target)) return;
  for (const Lookup& lookup : view.lookups) {
    if (pins(lookup.indices, target)) exec::detach(Handle::node(lookup.indices));
  }
}

void assign_places(std::string_view operation, Tensor& target, const Selection& view,
                   Operand value) {
  const bool is_stored = may_write_to(target);
  const Places places = places_of(operation, target, view);
  const Shape shape = places.picked_shape(view.shape);
  const Tensor source = is_stored ? fitted_apart(operation, std::move(value), target, shape)
                                  : fitted(operation, value, target, shape);
  if (element_count(shape) == 0) return;
  if (is_stored && exec::is_sole_holder(Handle::node(target))) {
    exec::stored(Handle::node(source));
    const runtime::Uninterrupted uninterrupted;
    return scatter_in_place(make_view(target, view.shape, view.map), places, source);
  }
  Tensor result = scattered(operation, target, view, places, source, indexing::Combine::assign);
  eval(result);
  target = std::move(result);
}

}  // namespace

Tensor fitted(std::string_view operation, const Operand& value, const Tensor& target,
              const Shape& shape) {
  if (const Scalar* number = value.scalar()) {
    return make_constant(to_bits(operation, *number, target.dtype()), target.dtype(), {},
                         target.device());
  }
  const Tensor& given = *value.tensor();
  if (given.device() != target.device()) {
    fail<ValueError>("{}: the target is on {} and the value on {}; move one with to()", operation,
                     to_string(target.device()), to_string(given.device()));
  }
  Shape trimmed = given.shape();
  while (trimmed.size() > shape.size() && trimmed[0] == 1) trimmed.erase(trimmed.begin());
  if (!broadcasts_to(trimmed, shape)) {
    fail<ShapeError>("{}: shape {} does not broadcast to {}", operation, to_string(given.shape()),
                     to_string(shape));
  }
  return astype(reshape(given, trimmed), target.dtype());
}

void assign(std::string_view operation, Tensor& target, const Indices& indices, Operand value) {
  const Selection view = select(operation, target.shape(), indices);
  if (view.lookups.empty()) return assign_view(operation, target, view, std::move(value));
  set_lookups_apart(view, target);
  auto filled = view.lone_mask() != nullptr ? filled_under_mask(operation, target, view, value)
                                            : std::nullopt;
  if (!filled) return assign_places(operation, target, view, std::move(value));
  if (!view.is_all_of(target.shape()))
    return assign_view(operation, target, view, std::move(*filled));
  target = std::move(*filled);
}

}  // namespace tilery::ops
