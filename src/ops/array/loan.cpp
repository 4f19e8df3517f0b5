#include <algorithm>
#include <map>
#include <utility>

#include "core/shape.h"
#include "exec/evaluate.h"
#include "ops/array/base.h"
#include "ops/array/readers.h"
#include "ops/array/regions.h"
#include "ops/array/write_back.h"
#include "runtime/supervision.h"
#include "tilery/error.h"

namespace tilery {
namespace {

using graph::Handle;
using graph::Stored;
using ops::Base;
using BasePtr = std::shared_ptr<Base>;

/// An argument that is not empty.
struct Member {
  int number;
  Stored place;
  Layout layout;
  DType dtype;
  bool is_writable;

  std::byte* low() const { return place.buffer->data; }
  std::byte* high() const { return low() + place.buffer->bytes; }
  auto rank_in_memory() const {
    return std::tuple(place.buffer->device != Device::cpu(), place.buffer->device.index(), low());
  }
};

/// A base for arguments whose bytes overlap, and end at `high`.
BasePtr base_for(std::span<const Member> members, std::byte* high) {
  std::byte* const low = members[0].low();
  const bool any_is_writable = std::ranges::any_of(members, &Member::is_writable);
  for (const Member& member : members) {
    const bool has_all = member.low() == low && member.high() == high &&
                         ops::covers(member.layout, (high - low) / itemsize(member.dtype));
    if (has_all && member.is_writable == any_is_writable) {
      const Layout& layout = member.layout;
      return std::make_shared<Base>(
          layout.is_row_major() ? layout : layout.permuted(layout.order()), member.dtype,
          Stored{member.place.buffer, 0, {}}, true);
    }
  }
  auto all = std::make_shared<runtime::Buffer>(*members[0].place.buffer);
  const auto owners = std::make_shared<std::vector<runtime::BufferPtr>>();
  for (const Member& member : members) {
    owners->push_back(member.place.buffer);
    all->is_stream_ordered &= member.place.buffer->is_stream_ordered;
  }
  all->bytes = high - low;
  all->owner = owners;
  return std::make_shared<Base>(Layout::packed({high - low}), uint8, Stored{std::move(all), 0, {}},
                                false);
}

Tensor memory_at(const Array& view, const Stored& base) {
  const Layout& layout = view.layout();
  return Handle::wrap(graph::make_node(
      layout.shape(), view.dtype(), base.buffer->device,
      Stored{base.buffer, base.byte_offset + view.byte_offset(), layout.strides()}));
}

Stored place_of(const Tensor& x) { return exec::stored_in_place(Handle::node(x)); }

}  // namespace

Loan::Loan() : start_(Base::clock()) {}

std::vector<Array> Loan::lend(std::span<const Lent> arguments) {
  std::vector<Array> arrays;
  std::vector<Member> members;
  for (const auto& [memory, access] : arguments) {
    if (memory.size() > 0) {
      Stored place = place_of(memory);
      Layout layout(memory.shape(), place.strides);
      members.push_back({static_cast<int>(arrays.size()), std::move(place), std::move(layout),
                         memory.dtype(), access == Array::Access::writable});
    }
    arrays.push_back(memory.size() > 0 ? Array(bool_) : Array(memory).with_access(access));
  }
  arguments_.resize(arrays.size());
  // One without elements has no base.
  for (std::size_t i = 0; i < arrays.size(); ++i) arguments_[i].layout = arrays[i].layout_;
  std::ranges::sort(members, {}, &Member::rank_in_memory);
  for (auto first = members.begin(), last = first; first != members.end(); first = last) {
    std::byte* high = first->high();
    const Device device = first->place.buffer->device;
    for (; last != members.end() && last->low() < high && last->place.buffer->device == device;
         ++last) {
      high = std::max(high, last->high());
    }
    const BasePtr base = base_for({first, last}, high);
    base->is_writable = std::ranges::any_of(first, last, &Member::is_writable);
    for (Member& member : std::span(first, last)) {
      const std::int64_t offset = member.place.first() - first->low();
      member.layout.offset = offset / itemsize(member.dtype);
      Array& array = arrays[member.number] = Array(base, member.dtype, member.layout);
      array.skew_ = static_cast<std::uint8_t>(offset % itemsize(member.dtype));
      array.access_ = arguments[member.number].access;
      arguments_[member.number] = {base, offset, member.low() - first->low(),
                                   member.high() - first->low(), member.layout};
    }
  }
  return arrays;
}

bool Loan::was_written(int argument) const {
  return argument < std::ssize(was_written_) && was_written_[argument];
}

bool Loan::is_argument(const Array& x, int argument) const {
  const Argument& own = arguments_.at(argument);
  return (!own.base || x.base_ == own.base) && x.layout_ == own.layout;
}

std::optional<std::int64_t> Loan::offset_in(const Array& x, int argument) const {
  const Argument& own = arguments_.at(argument);
  return x.base_ == own.base ? std::optional(x.byte_offset() - own.first) : std::nullopt;
}

std::vector<BasePtr> Loan::bases() const {
  std::vector<BasePtr> bases;
  for (const Argument& argument : arguments_) {
    if (argument.base) bases.push_back(argument.base);
  }
  std::ranges::sort(bases);
  bases.erase(std::ranges::unique(bases).begin(), bases.end());
  return bases;
}

Loan::Result Loan::view_of_argument(const Array& result) const {
  if (!result.base_ || !result.base_->home() || result.layout_.size() == 0 ||
      result.access_ == Array::Access::immutable) {
    return {};
  }
  const auto [before, bytes] =
      byte_span(result.layout_.shape(), result.layout_.strides(), result.dtype_);
  const std::int64_t low = result.byte_offset() - before;
  for (int number = 0; const Argument& argument : arguments_) {
    if (argument.base == result.base_ && argument.low <= low && low + bytes <= argument.high) {
      return {memory_at(result, *result.base_->home()), number,
              result.byte_offset() - argument.first};
    }
    ++number;
  }
  return {};
}

std::vector<Loan::Result> Loan::end(std::vector<Array> results) {
  std::vector<Result> finished;
  std::map<const void*, int> counts;
  for (const Array& result : results) {
    finished.push_back(view_of_argument(result));
    if (result.access_ == Array::Access::writable && result.layout_.size() > 0)
      ++counts[result.identity()];
  }
  // Each result becomes a view of one of `tensors`. It has all its base only to share it.
  std::vector<Tensor> tensors;
  std::vector<std::size_t> sources(results.size());
  std::map<const void*, std::size_t> shared;
  for (std::size_t i = 0; i < results.size(); ++i) {
    Array& result = results[i];
    if (finished[i].argument >= 0) {
      continue;
    }
    const bool is_writable = result.access_ == Array::Access::writable && result.layout_.size() > 0;
    if (is_writable && result.base_->is_lent() &&
        result.base_.use_count() == counts[result.identity()]) {
      finished[i].memory = result.memory();
      sources[i] = SIZE_MAX;
    } else if (is_writable && counts[result.identity()] > 1) {
      const auto [known, is_new] = shared.try_emplace(result.identity(), tensors.size());
      if (is_new)
        tensors.push_back(
            Array(result.base_, result.base_->dtype(), result.base_->shape()).value());
      sources[i] = known->second;
    } else {
      const std::vector<int> order = result.layout_.is_ordered() || result.layout_.size() == 0
                                         ? std::vector<int>()
                                         : result.layout_.order();
      sources[i] = tensors.size();
      tensors.push_back(ops::in_order(result.value(), order));
      result.layout_ = result.layout_.packed(order);
      result.skew_ = 0;
    }
  }
  for (Array& result : results) {
    result.base_.reset();
    result.kept_.reset();
  }
  finish(tensors, true);
  for (std::size_t i = 0; i < finished.size(); ++i) {
    if (finished[i].argument >= 0 || sources[i] == SIZE_MAX) continue;
    const Tensor& source = tensors[sources[i]];
    finished[i].memory = source.size() > 0 ? memory_at(results[i], place_of(source)) : source;
  }
  return finished;
}

std::vector<Tensor> Loan::end_pending(std::vector<Array> results) {
  std::vector<Tensor> tensors(results.size());
  std::ranges::transform(results, tensors.begin(), [](const Array& x) { return x.value(); });
  results.clear();
  finish(tensors, false);
  release();
  return tensors;
}

void Loan::finish(std::vector<Tensor>& results, bool stores_results) {
  auto writes = std::make_shared<ops::WriteBack>(bases());
  writes->compute(results, start_);
  if (stores_results) results = unshared(std::move(results));
  writes_ = std::move(writes);
}

void Loan::release() {
  if (const auto writes = std::exchange(writes_, nullptr)) release(true, *writes);
}

void Loan::abandon() {
  if (arguments_.empty()) return;
  const runtime::Uninterrupted uninterrupted;
  ops::WriteBack writes(bases());
  try {
    writes.compute_brief_ones();
  } catch (const Error&) {
    release(false, ops::WriteBack({}));
    throw;
  }
  release(false, writes);
}

void Loan::release(bool may_evaluate, const ops::WriteBack& writes) {
  std::vector<runtime::BufferPtr> homes;
  for (const Argument& argument : arguments_) {
    was_written_.push_back(argument.base && argument.base->was_written());
  }
  for (const BasePtr& base : bases()) {
    homes.push_back(base->home()->buffer);
    base->forget_home();
  }
  arguments_.clear();
  if (homes.empty()) return;
  const auto survivors = Base::nodes_of(Base::newer_than(start_));
  try {
    ops::stop_reading(survivors, homes, may_evaluate);
  } catch (...) {
    const runtime::Uninterrupted uninterrupted;
    ops::stop_reading(survivors, homes, false);
    writes.copy_home();
    throw;
  }
  writes.copy_home();
}

}  // namespace tilery
