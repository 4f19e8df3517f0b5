#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/merge.h"
#include "tilery/kernel/platform.h"
#include "tilery/kernel/run.h"

// Reductions by a group, with the meaning that SYCL 2020 gives them.
//
// Every work-item of the group must call, all with the same arguments but `value`, and all get the
// same bits. Values are of any trivially copyable, assignable type. `op(a, b)` is associative and
// commutative, up to rounding, and needs no identity. The order of merging depends only on the
// length, the size of the group, `Batch` and the size of an element. Calls may follow each other
// with no barrier between them: the shared memory that a work-group needs, 33 values, is internal.
namespace tilery::kernel {

namespace detail {

template <int Count, class T, class Op>
TILERY_DEVICE T merge_pairwise(const T* values, Op& op) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    constexpr int half = Count / 2;
    return op(merge_pairwise<half>(values, op), merge_pairwise<Count - half>(values + half, op));
  }
}

/// Evaluates `Count` elements, `stride` apart, and only then merges them, so their loads overlap.
template <int Count, class T, class I, class Op, class Element, class... Evaluated>
TILERY_DEVICE T merge_batch(I first, I stride, Op& op, Element& element,
                            const Evaluated&... evaluated) {
  constexpr int done = sizeof...(Evaluated);
  if constexpr (done == Count) {
    const T values[] = {evaluated...};
    return merge_pairwise<Count>(values, op);
  } else {
    const T next = element(first + done * stride);
    return merge_batch<Count, T>(first, stride, op, element, evaluated..., next);
  }
}

/// Merges the caller's share: elements rank, rank + size and so on. Gives `total` if it has none.
template <int Batch, class Group, class I, class T, class Op, class Element>
TILERY_DEVICE T merge_share(Group group, I count, T total, Op& op, Element& element) {
  const I size = group.size();
  // Counting down what is left, where an index would count up, cannot overflow.
  I left = count - group.rank();
  bool empty = true;
  // Each run is a batch longer than the last, so n batches make about sqrt(2n) runs of at most that
  // length, and rounding errors grow no faster.
  TILERY_NO_UNROLL
  for (int run_length = 8; left > (Batch - 1) * size; ++run_length) {
    T run = total;
    int done = 0;
    TILERY_NO_UNROLL
    do {
      const T batch = merge_batch<Batch, T>(count - left, size, op, element);
      run = done == 0 ? batch : static_cast<T>(op(run, batch));
      left -= Batch * size;
    } while (++done < run_length && left > (Batch - 1) * size);
    total = empty ? run : static_cast<T>(op(total, run));
    empty = false;
  }
  if constexpr (Batch > 1) {
    TILERY_NO_UNROLL
    for (; left > 0; left -= size) {
      const T next = element(count - left);
      total = empty ? next : static_cast<T>(op(total, next));
      empty = false;
    }
  }
  return total;
}

/// As `merge_share`, over the first `runs` runs of `N` elements.
template <int N, bool Aligned, class Group, class Iterator, class I, class T, class Op>
TILERY_DEVICE T merge_runs(Group group, Iterator first, I runs, const T& any, Op& op) {
  const auto element = [&](I run) {
    return merge_pairwise<N>(load_run<T, N, Aligned>(first, run * N, N).at, op);
  };
  return merge_share<4>(group, runs, any, op, element);
}

/// The merge of `count` elements, at least 1. Alignment decides on the loads, never on the order.
template <class T, class Group, class Iterator, class I, class Op>
TILERY_DEVICE T merge_range(Group group, Iterator first, I count, Op& op) {
  constexpr int length = run_length<ValueOf<Iterator>>;
  const I runs = count / length;
  const int tail = static_cast<int>(count % length);
  T share = zero_bytes<T>();
  share = is_aligned<length>(first) ? merge_runs<length, true>(group, first, runs, share, op)
                                    : merge_runs<length, false>(group, first, runs, share, op);
  TILERY_NO_UNROLL
  for (int i = group.rank(); i < tail; i += group.size()) {
    const auto next = static_cast<T>(first[count - tail + i]);
    share = i == group.rank() && i >= runs ? next : static_cast<T>(op(share, next));
  }
  const I busy = runs > tail ? runs : tail;
  // Within one warp the merge has only shuffles, which do not order the reads before later writes.
  if (group.size() <= warp_size) barrier(group);
  return merge_across(group, share, busy < group.size() ? static_cast<int>(busy) : group.size(),
                      op);
}

}  // namespace detail

/// The merge of every work-item's `value`.
template <class Group, class T, class Op>
TILERY_DEVICE T reduce_over_group(Group group, T value, Op op, detail::CallSite site = {}) {
  detail::enter(group, site, "reduce_over_group");
  return detail::merge_across(group, value, group.size(), op);
}

/// The merge of `init` and every work-item's `value`, converted to `T`.
template <class Group, class V, class T, class Op>
TILERY_DEVICE T reduce_over_group(Group group, V value, T init, Op op, detail::CallSite site = {}) {
  detail::enter(group, site, "reduce_over_group");
  return op(init, detail::merge_across(group, static_cast<T>(value), group.size(), op));
}

/// The merge of `init` and `element(i)` for each i in [0, count). `count` is an int or a wider
/// signed integer, up to its maximum. Element i is evaluated once, by the work-item of rank
/// i % size, so it may use no group but `Solo`. A work-item starts `Batch` elements at a time;
/// `element` is inlined once for a `Batch` of 1, and otherwise `Batch + 1` times. Unlike
/// `joint_reduce`, it does not start with a barrier.
template <int Batch = 4, class Group, class I, class T, class Op, class Element>
TILERY_DEVICE T joint_transform_reduce(Group group, I count, T init, Op op, Element element,
                                       detail::CallSite site = {}) {
  static_assert(Batch >= 1, "a batch has at least one element");
  static_assert(static_cast<I>(-1) < 0 && sizeof(I) >= sizeof(int),
                "the count is an int or a wider signed integer");
  detail::enter(group, site, "joint_transform_reduce");
  if (count <= 0) return init;
  const int live = count < group.size() ? static_cast<int>(count) : group.size();
  const T share = detail::merge_share<Batch>(group, count, init, op, element);
  return op(init, detail::merge_across(group, share, live, op));
}

/// The merge of `init` and the elements of [first, last), converted to `T`. The range may be empty
/// or shorter than the group; nothing outside it is read. The group may write the range right
/// before and right after the call.
template <class Group, class Iterator, class T, class Op>
TILERY_DEVICE T joint_reduce(Group group, Iterator first, Iterator last, T init, Op op,
                             detail::CallSite site = {}) {
  detail::enter(group, site, "joint_reduce");
  detail::barrier(group);
  if (last - first <= 0) return init;
  return op(init, detail::merge_range<T>(group, first, last - first, op));
}

/// The same without `init`. The operator must state its identity (operators.h), which an empty
/// range gives.
template <class Group, class Iterator, class Op>
TILERY_DEVICE auto joint_reduce(Group group, Iterator first, Iterator last, Op op,
                                detail::CallSite site = {}) {
  using T = detail::ValueOf<Iterator>;
  detail::enter(group, site, "joint_reduce");
  detail::barrier(group);
  if (last - first <= 0) return detail::identity_of<T, Op>();
  return detail::merge_range<T>(group, first, last - first, op);
}

}  // namespace tilery::kernel
