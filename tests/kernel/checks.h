// Kernels that hold every collective against serial loops. g++ and NVRTC compile this same text.
#ifndef TILERY_TESTS_KERNEL_CHECKS_H
#define TILERY_TESTS_KERNEL_CHECKS_H

#include "tilery/kernel/collectives.h"

namespace tilery::kernel::checks {

/// Has no default constructor. It stands for the maps x -> at[0] * x + at[i].
template <class Field, int Count, int Alignment = alignof(Field)>
struct alignas(Alignment) Record {
  TILERY_DEVICE explicit Record(unsigned seed) {
    for (int i = 0; i < Count; ++i) at[i] = static_cast<Field>((seed + i) * 0x9e3779b9U >> 9);
    at[0] |= 1;
  }
  TILERY_DEVICE bool operator==(const Record& other) const {
    bool same = true;
    for (int i = 0; i < Count; ++i) same = same && at[i] == other.at[i];
    return same;
  }
  TILERY_DEVICE Record operator+(const Record& other) const {
    Record sum = *this;
    for (int i = 0; i < Count; ++i) sum.at[i] += other.at[i];
    return sum;
  }
  /// Composition, which is not commutative.
  TILERY_DEVICE Record operator*(const Record& next) const {
    Record both = *this;
    for (int i = 0; i < Count; ++i) both.at[i] = at[i] * next.at[0] + (i > 0 ? next.at[i] : 0);
    return both;
  }

  Field at[Count];
};

using Pair = Record<unsigned, 2>;
using ThreeBytes = Record<unsigned char, 3>;
using OverAligned = Record<unsigned, 5, 32>;

/// What a work-item has found.
struct Report {
  int checks;
  /// Of the first check that failed, or 0.
  int line;
  int length;
};

/// A kernel's argument. The work-groups deal out the lengths first, first + step, ... up to last.
struct Sweep {
  Report* reports;
  /// `group_bytes` for every `spacing` work-items, the size of the smallest group.
  unsigned char* memory;
  int spacing;
  int first;
  int last;
  int step;

  /// Of each array. It leaves room past the longest range.
  TILERY_HOST_DEVICE int capacity() const { return (last + 1024 + 64) / 32 * 32; }
  TILERY_HOST_DEVICE long long group_bytes(int value_bytes) const {
    return 4LL * capacity() * value_bytes;
  }
  TILERY_HOST_DEVICE int groups_in(int size) const { return (size + spacing - 1) / spacing; }
};

#define TILERY_CHECK(...) check(__LINE__, __VA_ARGS__)

template <class T, class Group>
class Checker {
 public:
  TILERY_DEVICE explicit Checker(const Sweep& sweep) : sweep_(sweep) {
    const WorkGroup all;
    const int slot = work_group_index() * sweep.groups_in(all.size()) + all.rank() / sweep.spacing -
                     rank_ / sweep.spacing;
    values_ = reinterpret_cast<T*>(sweep.memory + slot * sweep.group_bytes(sizeof(T)));
    sums_ = values_ + sweep.capacity();
    products_ = sums_ + sweep.capacity();
    work_ = products_ + sweep.capacity();
    report_ = sweep.reports + work_group_index() * all.size() + all.rank();
    if (rank_ == 0) fill_serially();
    group_barrier(group_);
  }

  TILERY_DEVICE void over_group() {
    const T own = values_[rank_];
    TILERY_CHECK(reduce_over_group(group_, own, Plus{}) == sums_[size_ - 1]);
    TILERY_CHECK(reduce_over_group(group_, own, init_, Plus{}) == init_ + sums_[size_ - 1]);
    TILERY_CHECK(inclusive_scan_over_group(group_, own, times_) == products_[rank_]);
    TILERY_CHECK(inclusive_scan_over_group(group_, own, times_, init_) == after_init(rank_ + 1));
    TILERY_CHECK(exclusive_scan_over_group(group_, own, init_, times_) == after_init(rank_));
    const T before = exclusive_scan_over_group(group_, own, times_);
    TILERY_CHECK(before == before_element(rank_));
    TILERY_CHECK(group_broadcast(group_, own) == values_[0]);
    TILERY_CHECK(group_broadcast(group_, own, size_ - 1) == values_[size_ - 1]);
    TILERY_CHECK(group_broadcast(group_, own, size_ / 2) == values_[size_ / 2]);
    for (int below = 0; below < 3; ++below) {
      const int count = below == 2 ? size_ : below;
      const auto is_last = [&](int rank) { return rank >= size_ - count; };
      TILERY_CHECK(any_of_group(group_, is_last(rank_)) == (count > 0));
      TILERY_CHECK(all_of_group(group_, is_last(rank_)) == (count == size_));
      TILERY_CHECK(none_of_group(group_, is_last(rank_)) == (count == 0));
      TILERY_CHECK(any_of_group(group_, rank_, is_last) == (count > 0));
      TILERY_CHECK(all_of_group(group_, rank_, is_last) == (count == size_));
      TILERY_CHECK(none_of_group(group_, rank_, is_last) == (count == 0));
    }
  }

  TILERY_DEVICE void shuffles() {
    const T own = values_[rank_];
    const auto is_from = [&](const T& value, int rank) {
      return rank < 0 || rank >= size_ || value == values_[rank];
    };
    for (int k = 0; k < 32; ++k) {
      const int chosen = (rank_ * rank_ + k) % size_;
      TILERY_CHECK(is_from(shift_group_left(group_, own, k), rank_ + k));
      TILERY_CHECK(is_from(shift_group_right(group_, own, k), rank_ - k));
      TILERY_CHECK(is_from(permute_group_by_xor(group_, own, k), rank_ ^ k));
      TILERY_CHECK(is_from(select_from_group(group_, own, chosen), chosen));
    }
  }

  TILERY_DEVICE void joint() {
    const int stride = sweep_.step * work_group_count();
    for (n_ = sweep_.first + work_group_index() * sweep_.step; n_ <= sweep_.last; n_ += stride) {
      reductions_and_votes();
      scans();
    }
  }

 private:
  /// Fails a check when it is read outside the range.
  struct Guarded {
    Checker* checker;
    int position;

    TILERY_DEVICE T operator[](int i) const {
      const bool is_inside = position + i >= 0 && position + i < checker->n_;
      checker->TILERY_CHECK(is_inside);
      return checker->values_[is_inside ? position + i : 0];
    }
    TILERY_DEVICE T operator*() const { return (*this)[0]; }
    TILERY_DEVICE Guarded operator+(int i) const { return {checker, position + i}; }
    TILERY_DEVICE int operator-(Guarded other) const { return position - other.position; }
  };

  struct Sum : Plus {
    template <class>
    TILERY_DEVICE static T identity() {
      return detail::zero_bytes<T>();
    }
  };

  struct Times {
    TILERY_DEVICE T operator()(const T& a, const T& b) const { return a * b; }
    template <class>
    TILERY_DEVICE static T identity() {
      T one = detail::zero_bytes<T>();
      *reinterpret_cast<unsigned char*>(&one) = 1;
      return one;
    }
  };

  TILERY_DEVICE void fill_serially() {
    T sum = init_;
    T product = init_;
    for (int i = 0; i < size_ || i <= sweep_.last; ++i) {
      const T value((i + 7919U * work_group_index()) * 2654435762U + 1);
      values_[i] = value;
      sums_[i] = sum = i == 0 ? value : sum + value;
      products_[i] = product = i == 0 ? value : product * value;
    }
  }

  TILERY_DEVICE void reductions_and_votes() {
    const Guarded first{this, 0};
    const T with_init = n_ == 0 ? init_ : init_ + sums_[n_ - 1];
    TILERY_CHECK(joint_reduce(group_, first, first + n_, init_, Plus{}) == with_init);
    TILERY_CHECK(joint_reduce(group_, copy_anew(), work() + n_, init_, Plus{}) == with_init);
    const T sum = joint_reduce(group_, copy_anew(), work() + n_, Sum{});
    TILERY_CHECK(sum == (n_ == 0 ? Sum::template identity<T>() : sums_[n_ - 1]));

    const T last = values_[n_ == 0 ? 0 : n_ - 1];
    const auto is_last = [&](const T& value) { return value == last; };
    const auto is_other = [&](const T& value) { return !(value == last); };
    TILERY_CHECK(joint_any_of(group_, copy_anew(), work() + n_, is_last) == (n_ > 0));
    TILERY_CHECK(joint_all_of(group_, first, first + n_, is_other) == (n_ == 0));
    TILERY_CHECK(joint_none_of(group_, first, first + n_, [](const T&) { return false; }));
  }

  /// Each scan with `init` and without, from a guarded range and in place.
  TILERY_DEVICE void scans() {
    const Guarded first{this, 0};
    T* const end = copy_to_work() + n_;
    TILERY_CHECK(joint_inclusive_scan(group_, work(), end, work(), times_) == end);
    check_work([&](int i) { return products_[i]; });
    TILERY_CHECK(joint_inclusive_scan(group_, first, first + n_, work(), times_, init_) == end);
    check_work([&](int i) { return after_init(i + 1); });
    TILERY_CHECK(joint_exclusive_scan(group_, first, first + n_, work(), times_) == end);
    check_work([&](int i) { return before_element(i); });
    TILERY_CHECK(joint_exclusive_scan(group_, copy_to_work(), end, work(), init_, times_) == end);
    check_work([&](int i) { return after_init(i); });
  }

  /// One length in three starts off the alignment of wide accesses.
  TILERY_DEVICE T* work() const { return work_ + (n_ % 3 == 1 ? 1 : 0); }

  /// From the far end, so that the collective reads what other work-items have just written. A
  /// sentinel follows the range.
  TILERY_DEVICE T* copy_to_work() {
    for (int i = n_ - rank_; i >= 0; i -= size_) work()[i] = i < n_ ? values_[i] : init_;
    return work();
  }

  /// Leaves nothing of the last copy for a collective that reads too soon.
  TILERY_DEVICE T* copy_anew() {
    for (int i = rank_; i < n_; i += size_) work()[i] = init_;
    group_barrier(group_);
    return copy_to_work();
  }

  template <class Expected>
  TILERY_DEVICE void check_work(Expected expected) {
    for (int i = n_ - rank_; i >= 0; i -= size_) {
      TILERY_CHECK(work()[i] == (i < n_ ? expected(i) : init_));
    }
  }

  TILERY_DEVICE T before_element(int i) const {
    return i == 0 ? Times::template identity<T>() : products_[i - 1];
  }

  TILERY_DEVICE T after_init(int count) const {
    return count == 0 ? init_ : init_ * products_[count - 1];
  }

  TILERY_DEVICE void check(int line, bool holds) {
    ++report_->checks;
    if (!holds && report_->line == 0) *report_ = {report_->checks, line, n_};
  }

  Sweep sweep_;
  Group group_;
  int rank_ = group_.rank();
  int size_ = group_.size();
  int n_ = 0;
  T init_ = T(987654321U);
  Times times_;
  T* values_;
  T* sums_;
  T* products_;
  T* work_;
  Report* report_;
};

template <class T, class Group>
TILERY_DEVICE void check_all(const Sweep& sweep) {
  Checker<T, Group> checker(sweep);
  checker.over_group();
  if constexpr (requires { shift_group_left(Group{}, 0); }) checker.shuffles();
  checker.joint();
}

/// Each operator on integers, of which some lanes have none, against a loop.
template <class T, class... Ops>
TILERY_DEVICE void check_operators(const Sweep& sweep, Ops... ops) {
  const WorkGroup group;
  Report& report = sweep.reports[work_group_index() * group.size() + group.rank()];
  const auto element = [](int i) { return static_cast<T>((i + 3) * 0x9e3779b9U | 0x100) / 128; };
  const auto check_one = [&](auto op, int n) {
    T expected = element(-1);
    for (int i = 0; i < n; ++i) expected = op(expected, element(i));
    const bool holds = joint_transform_reduce<1>(group, n, element(-1), op, element) == expected;
    report = {report.checks + 1, holds ? report.line : __LINE__, holds ? report.length : n};
  };
  for (int n = 0; n <= sweep.last; ++n) (check_one(ops, n), ...);
}

TILERY_DEVICE void check_integer_operators(const Sweep& sweep) {
  check_operators<int>(sweep, Plus{}, Minimum{}, Maximum{}, BitAnd{}, BitOr{}, BitXor{});
  check_operators<unsigned>(sweep, Plus{}, Minimum{}, Maximum{});
}

}  // namespace tilery::kernel::checks

#endif
