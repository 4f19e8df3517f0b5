#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "objects.h"
#include "tilery/error.h"

// From Python's values to the library's. What does not fit gets an error that says what would.
namespace tilery::python {

[[noreturn]] void refuse(const std::string& expected, nb::handle value);

/// NumPy's arrays and tensors have `__index__` at any rank, but only one of rank 0 is an integer.
bool is_integer(nb::handle value);
bool is_floating(DType dtype);
/// Of a `str`, for as long as that lives.
std::string_view to_text(nb::handle string);

TensorObject& to_tensor_object(nb::handle value);
/// Anything that `asarray` takes. What is no Tensor is copied.
Array to_array(nb::handle value);
/// Its values. Only a Tensor whose memory is not lent is not copied.
Tensor to_tensor(nb::handle value);
std::vector<Tensor> to_tensors(nb::handle sequence);

bool is_plain_number(nb::handle value);
/// An integer past 64 bits is taken only for a floating `target`.
Scalar to_scalar(nb::handle value, std::optional<DType> target = {});

/// Also NumPy's, PyTorch's and Python's types, and names.
std::optional<DType> try_dtype(nb::handle value);
DType to_dtype(nb::handle value);
Device to_device(nb::handle value);

/// `overflow` is the exception for one past 64 bits.
std::int64_t checked_integer(nb::handle value, PyObject* overflow);
std::int64_t to_integer(nb::handle value);
/// One integer or a sequence of them.
std::vector<std::int64_t> to_integers(nb::handle value);
int to_axis(nb::handle value);
/// None means all.
Axes to_axes(nb::handle value);
/// As `to_array`, but an empty list holds integers.
Array to_index_array(nb::handle value);
std::string to_path(nb::handle value);

/// The choice that `parse` makes of `name`, which is the argument `keyword`.
template <class Choice>
Choice to_choice(std::optional<Choice> (*parse)(std::string_view), const char* name,
                 const std::string& keyword, const std::string& choices) {
  if (const auto choice = parse(name)) return *choice;
  throw ValueError(keyword + " must be " + choices + ", not '" + name + "'");
}

}  // namespace tilery::python
