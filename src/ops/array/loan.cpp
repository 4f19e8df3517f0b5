#include <algorithm>
#include <iterator>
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

/// The bytes of its base from the lowest element of `x` to the end of the highest.
std::pair<std::int64_t, std::int64_t> range_of(const Array& x) {
  const auto [before, bytes] = byte_span(x.layout().shape(), x.layout().strides(), x.dtype());
  return {x.byte_offset() - before, x.byte_offset() - before + bytes};
}

/// Some results, by their numbers, and a range of elements of their base that holds them.
struct Aliases {
  std::vector<std::size_t> numbers;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// The results of one base that must share memory. They all do, unless it dwarfs their ranges.
std::vector<Aliases> aliases_among(std::span<const Array> results, std::vector<std::size_t> numbers,
                                   const Base& base) {
  std::vector<Aliases> groups;
  if (numbers.size() > 1 && base.dwarfs(0)) {
    std::ranges::stable_sort(numbers, {}, [&](std::size_t i) { return range_of(results[i]); });
    const std::int64_t bytes = itemsize(base.dtype());
    for (const std::size_t number : numbers) {
      const auto [low, high] = range_of(results[number]);
      if (groups.empty() || groups.back().high <= low / bytes) groups.push_back({{}, low / bytes});
      groups.back().numbers.push_back(number);
      groups.back().high = std::max(groups.back().high, (high - 1) / bytes + 1);
    }
    std::int64_t count = 0;
    for (const Aliases& group : groups) count += group.high - group.low;
    if (base.dwarfs(count)) return groups;
  }
  return {{std::move(numbers), 0, base.size()}};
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

bool Loan::may_have_changed(int argument) const {
  return was_written(argument) || (argument < std::ssize(was_lent_) && was_lent_[argument]);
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
  const auto [low, high] = range_of(result);
  for (int number = 0; const Argument& argument : arguments_) {
    if (argument.base == result.base_ && argument.low <= low && high <= argument.high) {
      return {memory_at(result, *result.base_->home()), number,
              result.byte_offset() - argument.first};
    }
    ++number;
  }
  return {};
}

std::vector<Loan::Result> Loan::end(std::vector<Array> results) {
  const auto may_alias = [](const Array& x) {
    return x.access_ == Array::Access::writable && x.layout_.size() > 0;
  };
  std::vector<Result> finished;
  std::map<const void*, std::vector<std::size_t>> numbers_by_base;
  for (std::size_t i = 0; i < results.size(); ++i) {
    finished.push_back(view_of_argument(results[i]));
    if (finished[i].argument < 0 && may_alias(results[i])) {
      numbers_by_base[results[i].identity()].push_back(i);
    }
  }
  // Each group becomes views of one of `tensors`.
  std::vector<Aliases> groups;
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (finished[i].argument >= 0) continue;
    if (!may_alias(results[i])) {
      groups.push_back({{i}});
      continue;
    }
    const BasePtr& base = results[i].base_;
    const auto numbers = std::exchange(numbers_by_base[base.get()], {});
    if (numbers.empty()) continue;
    if (base->is_lent() && base.use_count() == std::ssize(numbers)) {
      for (const std::size_t number : numbers) finished[number].memory = results[number].memory();
    } else {
      std::ranges::move(aliases_among(results, numbers, *base), std::back_inserter(groups));
    }
  }
  for (const auto& [numbers, low, high] : groups) {
    Array& first = results[numbers[0]];
    if (numbers.size() == 1) {
      const auto order = first.layout_.size() > 0 ? first.layout_.reordering() : std::vector<int>();
      tensors.push_back(ops::in_order(first.value(), order));
      first.layout_ = first.layout_.packed(order);
      first.skew_ = 0;
      continue;
    }
    const Base& base = *first.base_;
    const Layout range = high - low == base.size() ? base.shape() : Layout({high - low}, {1}, low);
    tensors.push_back(Array(first.base_, base.dtype(), range).value());
  }
  for (Array& result : results) {
    result.base_.reset();
    result.kept_.reset();
  }
  finish(tensors, true);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto& [numbers, low, high] = groups[i];
    if (tensors[i].size() == 0) {
      finished[numbers[0]].memory = tensors[i];
      continue;
    }
    Stored base = place_of(tensors[i]);
    if (numbers.size() > 1) base.byte_offset -= low * itemsize(tensors[i].dtype());
    for (const std::size_t number : numbers) {
      finished[number].memory = memory_at(results[number], base);
    }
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
    was_lent_.push_back(argument.base && argument.base->was_lent());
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
