// The arguments and results of one call of a fused function. tilery/_loan.py knows their libraries.
#include <algorithm>

#include "casters.h"
#include "dialect.h"
#include "memory.h"
#include "module.h"
#include "numpy_arrays.h"
#include "tilery/creation.h"
#include "tilery/program.h"

namespace tilery::python {
namespace {

using enum Array::Access;

/// Empties the list, so that a tensor which only it holds has no other holder.
std::vector<Array> taken_from(nb::list tensors) {
  std::vector<Array> arrays;
  arrays.reserve(tensors.size());
  for (const nb::handle tensor : tensors) arrays.push_back(to_array(tensor));
  tensors.clear();
  return arrays;
}

bool errors_may_wait() {
  return static_cast<bool>(nb::bool_(python_function("tilery._fuse.exposure", "is_unguarded")()));
}

class CallLoan {
 public:
  CallLoan() : outer_(std::exchange(call_rules, {true, call_rules.has_values})) {}
  CallLoan(const CallLoan&) = delete;
  CallLoan& operator=(const CallLoan&) = delete;
  /// Ctrl-C may come before the caller has it in hand.
  ~CallLoan() {
    if (!is_closed_) call_rules = outer_;
  }

  /// Each item is a borrowed tensor and whether it is writable, or None if it is a value. The list
  /// is emptied.
  nb::list lend(nb::list items, bool has_values) {
    std::vector<Loan::Lent> lent;
    for (const nb::handle item : items) {
      const nb::object is_writable = item[1];
      const auto access = nb::bool_(is_writable) ? writable : read_only;
      lent.push_back(
          {to_array(nb::object(item[0])).memory(), is_writable.is_none() ? immutable : access});
    }
    items.clear();
    call_rules.has_values = has_values;
    return tensors_for(lent);
  }

  /// The usual arguments, in one step. None unless all are NumPy's, and can be read where they lie.
  nb::object lend_plain(nb::handle arrays) {
    std::vector<Loan::Lent> lent;
    for (const nb::handle array : arrays) {
      auto memory = lent_by_numpy(array);
      if (!memory) return nb::none();
      lent.push_back(*std::move(memory));
    }
    call_rules.has_values = false;
    return tensors_for(lent);
  }

  /// Each item is an array, its address, dtype, shape, strides and device. Its library orders its
  /// work with Tilery's stream.
  nb::list lend_addresses(const nb::list& items) {
    std::vector<Loan::Lent> lent;
    for (const nb::handle item : items) {
      const auto part = [&](int place) { return nb::handle(PyTuple_GetItem(item.ptr(), place)); };
      void* const first = PyLong_AsVoidPtr(part(1).ptr());
      const auto strides = to_integers(part(4));
      lent.push_back({borrow(first, to_dtype(part(2)), to_integers(part(3)),
                             {strides, to_device(part(5)), owner_of(part(0)), true}),
                      writable});
    }
    call_rules.has_values = false;
    return tensors_for(lent);
  }

  /// For each result: its memory, whether it is a scalar, and if it is a view of an argument, the
  /// number of that, the bytes from its first element, and whether it is writable. The memory is an
  /// array if it is for NumPy and needs no conversion, and else a tensor.
  nb::list end(const nb::list& tensors, bool for_numpy) {
    std::vector<Array> arrays;
    std::vector<std::tuple<std::size_t, bool, bool>> kinds;
    nb::list results;
    for (Array& x : taken_from(tensors)) {
      if (for_numpy && x.dtype() != bfloat16 && x.is_small_and_alone()) {
        results.append(nb::make_tuple(numpy_copy(x), x.is_scalar(), -1, 0, true));
        continue;
      }
      kinds.emplace_back(results.size(), x.is_scalar(), x.access() == writable);
      arrays.push_back(std::move(x));
      results.append(nb::none());
    }
    for (std::size_t i = 0; const auto& [memory, argument, offset] : loan_.end(std::move(arrays))) {
      const auto [place, is_scalar, is_writable] = kinds[i++];
      const bool is_array = for_numpy && !memory.device().is_cuda() && memory.dtype() != bfloat16;
      results[place] = nb::make_tuple(is_array ? numpy_over(memory, argument < 0 || is_writable)
                                               : to_python(Array::over(memory)),
                                      is_scalar, argument, offset, is_writable);
    }
    LateErrors::raise();
    return results;
  }

  Tensors end_pending(const nb::list& tensors) {
    LateErrors::raise();
    return loan_.end_pending(taken_from(tensors));
  }

  void release() { loan_.release(); }

  /// It comes last, on the thread of the call, and may be repeated.
  void close() {
    if (std::exchange(is_closed_, true)) return;
    call_rules = outer_;
    late_errors_.reset();
    loan_.release();
    loan_.abandon();
  }

  /// The numbers of the arguments whose objects have become other views.
  nb::list rebound(nb::handle tensors) const {
    nb::list numbers;
    for (int number = 0; const nb::handle x : tensors) {
      if (!loan_.is_argument(to_tensor_object(x).array, number)) numbers.append(number);
      ++number;
    }
    return numbers;
  }

  nb::object offset_in(nb::handle_t<TensorObject> x, int argument) const {
    const auto offset = loan_.offset_in(to_tensor_object(x).array, argument);
    return offset ? nb::cast(*offset) : nb::none();
  }

  nb::list written() const {
    nb::list numbers;
    for (int number = 0; number < argument_count_; ++number) {
      if (loan_.was_written(number)) numbers.append(number);
    }
    return numbers;
  }

  bool may_have_changed(int argument) const { return loan_.may_have_changed(argument); }
  bool made(const TensorObject& x) const { return x.is_newer_than(start_); }
  bool has_survivors(std::int64_t count) const { return TensorObject::outnumber(count, start_); }

 private:
  nb::list tensors_for(std::span<const Loan::Lent> lent) {
    argument_count_ = static_cast<int>(lent.size());
    nb::list tensors;
    for (Array& array : loan_.lend(lent)) tensors.append(to_python(std::move(array)));
    return tensors;
  }

  std::optional<LateErrors> late_errors_{errors_may_wait};
  Loan loan_;
  CallRules outer_;
  int argument_count_ = 0;
  bool is_closed_ = false;
  std::uint64_t start_ = TensorObject::clock();
};

}  // namespace

void bind_loan(nb::module_& module) {
  nb::class_<CallLoan>(module, "_Loan")
      .def(nb::init())
      .def("_lend", &CallLoan::lend,
           nb::sig("def _lend(self, items: list[tuple[Tensor, bool | None]], has_values: bool, /) "
                   "-> list[Tensor]"))
      .def("_lend_plain", &CallLoan::lend_plain,
           nb::sig("def _lend_plain(self, arrays: collections.abc.Iterable[object], /) -> "
                   "list[Tensor] | None"))
      .def("_lend_addresses", &CallLoan::lend_addresses,
           nb::sig("def _lend_addresses(self, items: list[tuple[typing.Any, ...]], /) -> "
                   "list[Tensor]"))
      .def("_end", &CallLoan::end,
           nb::sig("def _end(self, tensors: list[Tensor], for_numpy: bool, /) -> "
                   "list[tuple[typing.Any, bool, int, int, bool]]"))
      .def("_end_pending", &CallLoan::end_pending,
           nb::sig("def _end_pending(self, tensors: list[Tensor], /) -> list[Tensor]"))
      .def("_release", &CallLoan::release)
      .def("_rebound", &CallLoan::rebound,
           nb::sig("def _rebound(self, tensors: collections.abc.Sequence[Tensor], /) -> list[int]"))
      .def("_offset_in", &CallLoan::offset_in,
           nb::sig("def _offset_in(self, x: Tensor, argument: int, /) -> int | None"))
      .def_static("raise_late_errors", LateErrors::raise)
      .def("close", &CallLoan::close)
      .def("_written", &CallLoan::written, nb::sig("def _written(self) -> list[int]"))
      .def("_may_have_changed", &CallLoan::may_have_changed)
      .def("made", &CallLoan::made)
      .def("has_survivors", &CallLoan::has_survivors);
}

}  // namespace tilery::python
