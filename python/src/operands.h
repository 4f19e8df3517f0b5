#pragma once

#include <forward_list>
#include <optional>
#include <span>
#include <vector>

#include "objects.h"

namespace tilery::python {

/// What `function` gives, if the values are tensors, numbers or NumPy's, and small.
std::optional<Array> at_once(const SmallFunction& function, std::span<PyObject* const> values);

/// Likewise `Array::small_join` of a list or tuple of tensors.
std::optional<Array> joined_at_once(nb::handle pieces, nb::handle axis, bool adds_axis);

/// The arrays that one operation reads. A large one of another library is borrowed for that
/// operation, so it is not copied if the result is smaller.
class Operands {
 public:
  Operands() {
    arrays_.reserve(usual_count);
    objects_.reserve(usual_count);
  }

  const Array& add(nb::handle value, bool may_borrow = true);
  /// One that is given twice is read once, since that may copy it.
  Tensor tensor(nb::handle value);
  /// The dtype of `partner`, which may be null, is the target of a plain number.
  Operand operand(nb::handle value, const Array* partner);
  Term term(nb::handle value, const Array* partner);

  /// In the order in which they were added.
  std::span<const Array* const> arrays() const { return arrays_; }

  /// Calls `operation`, and has all that it made stop reading what was borrowed.
  auto lent_for(const auto& operation) {
    try {
      auto result = operation();
      let_go();
      for (Loan& loan : loans_) loan.end_pending({});
      return result;
    } catch (const std::exception&) {
      let_go();
      for (Loan& loan : loans_) loan.abandon();
      throw;
    }
  }

 private:
  static constexpr std::size_t usual_count = 3;

  /// Else they would outlive the loans, and be copied.
  void let_go() {
    converted_.clear();
    last_values_ = Tensor();
  }

  std::vector<const Array*> arrays_;
  /// What they lie in.
  std::vector<nb::object> objects_;
  std::forward_list<Array> converted_;
  std::vector<Loan> loans_;
  nb::object last_read_;
  Tensor last_values_;
};

}  // namespace tilery::python
