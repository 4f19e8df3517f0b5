#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tilery/device.h"
#include "tilery/dtype.h"
#include "tilery/export.h"
#include "tilery/index.h"
#include "tilery/scalar.h"
#include "tilery/shape.h"

namespace tilery {

namespace graph {
class Node;
struct Handle;
}  // namespace graph

class Operand;
class Subscript;

/// An n-dimensional value. Operations record what to compute and return at once; the work is done,
/// fused, when values are read or `eval` is called. Copies are cheap and never affect each other.
/// Threads may share a tensor freely as long as none assigns to that same handle.
class TILERY_API Tensor {
 public:
  /// An empty float64 tensor of shape (0,).
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  // Assigning to a temporary, as in `x[0][1] = y`, would be lost, so it does not compile.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  const Shape& shape() const;
  int ndim() const;
  std::int64_t size() const;
  DType dtype() const;
  Device device() const;

  /// The same values on `device`. Moving between devices evaluates.
  Tensor to(Device device) const;

  /// A view. On a named tensor it can be assigned to: `x[{Slice{1}, 0}] = y`.
  Subscript operator[](const Indices& indices) &;
  Tensor operator[](const Indices& indices) const&;
  Tensor operator[](const Indices& indices) &&;

  /// The one element of a tensor of size 1, converted to `T` as by `astype`.
  template <Element T>
  T item() const {
    T value{};
    read_item(&value, dtype_of<T>);
    return value;
  }

  /// The elements in row-major order, converted to `T` as by `astype`.
  template <Element T>
  std::vector<T> to_vector() const {
    // std::vector<bool> has no array of bools to write to.
    using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
    std::vector<Stored> values(static_cast<std::size_t>(size()));
    read(values.data(), dtype_of<T>);
    if constexpr (std::same_as<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  /// The elements in row-major order, in the memory of `device()`, ready to be read. The pointer
  /// is valid until this handle is assigned to or destroyed.
  const void* data() const;

 private:
  friend struct graph::Handle;

  void read(void* destination, DType as) const;
  void read_item(void* destination, DType as) const;

  std::shared_ptr<graph::Node> node_;
};

/// A tensor or a plain number, as the argument of a function that takes either.
class Operand {
 public:
  Operand(Tensor tensor) : value_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> T>
  Operand(T number) : value_(Scalar(number)) {}

  /// Exactly one of these two is not null.
  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  const Scalar* scalar() const { return std::get_if<Scalar>(&value_); }

 private:
  std::variant<Tensor, Scalar> value_;
};

/// Rebinds `target` to a tensor whose `indices` part holds `value`, broadcast and cast to fit.
/// Other handles and pending expressions keep the old values. `x[indices] = value` calls this.
TILERY_API void assign(Tensor& target, const Indices& indices, Operand value);

/// What `x[...]` gives: a tensor like any other, except that assigning to it on the spot assigns
/// to that part of `x`. Once it has a name, as in `auto row = x[0]`, it no longer affects `x`.
class TILERY_API Subscript : public Tensor {
 public:
  Subscript(const Subscript& other) : Tensor(other) {}
  ~Subscript() = default;

  Subscript& operator=(const Subscript& other) & { return *this = Tensor(other); }
  Subscript& operator=(Tensor other) &;

  // NOLINTBEGIN(misc-unconventional-assign-operator,performance-noexcept-move-constructor)
  // The temporary is spent by the assignment, so there is nothing to return.
  void operator=(const Subscript& value) && { write_back(value); }
  void operator=(Subscript&& value) && { write_back(std::move(value)); }
  void operator=(Tensor value) && { write_back(std::move(value)); }
  void operator=(const Scalar& value) && { write_back(value); }
  // NOLINTEND(misc-unconventional-assign-operator,performance-noexcept-move-constructor)

  /// `x[...] += value` and its kin call this.
  void update_with(Tensor (*operation)(const Operand&, const Operand&), Operand value) &&;

 private:
  friend class Tensor;

  Subscript(Tensor& parent, Indices indices);
  void write_back(Operand value);

  Tensor* parent_ = nullptr;
  Indices indices_ = std::vector<Index>{};
};

/// The values as NumPy prints them, with the middle of a large tensor left out.
TILERY_API std::string to_string(const Tensor& x);
TILERY_API std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace tilery
