#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "support/reference.h"

namespace tilery::test {

/// A random chain of operations, built both as tensors and as plain loops. All values are whole
/// numbers that the dtype holds exactly, so the two must be equal.
class RandomProgram {
 public:
  /// The first input has about `size` elements; if that is 0, it has a few small axes.
  /// With a `file`, stored inputs are saved to it and mapped.
  RandomProgram(int seed, std::int64_t size, Device device, std::string file = {});

  /// Builds and evaluates it. Gives what was wrong, or nothing.
  std::string run();

  /// The steps so far, a line each.
  const std::string& listing() const { return listing_; }

 private:
  using Array = reference::Array;

  struct Value {
    std::string name;
    Tensor tensor;
    std::shared_ptr<const Array> array;
  };

  std::int64_t between(std::int64_t low, std::int64_t high);
  bool one_in(int n) { return between(1, n) == 1; }
  int axis_of(const Value& x) { return static_cast<int>(between(0, x.tensor.ndim() - 1)); }
  std::int64_t small_extent();
  Shape first_shape();
  std::vector<Index> indices_into(const Shape& shape, std::string& text);

  Value input(const Shape& shape);
  /// An earlier value or a new input: of exactly `shape`, or else broadcasting to it.
  Value partner(Shape shape, bool exact);
  /// Adds a value, unless it is too large or not exact; an empty one only at times.
  bool offer(const std::string& text, const Tensor& tensor, const std::function<Array()>& loops);

  // The steps. Each may decline a value that does not suit it.
  void index(const Value& x);
  void permute(const Value& x);
  void reshape(const Value& x);
  void broadcast(const Value& x);
  void reorder(const Value& x);
  void replicate(const Value& x);
  void pad(const Value& x);
  void join(const Value& x);
  void diagonal(const Value& x);
  void windows(const Value& x);
  void assign(const Value& x);
  void arithmetic(const Value& x);
  void reduce(const Value& x);
  void arithmetic_with(const Value& a, const Value& b);

  bool is_integer() const { return dtype_ < float16; }
  bool is_complex() const { return dtype_ >= complex64; }
  /// A magnitude up to which a float dtype holds every whole number.
  std::int64_t exact_limit() const { return dtype_ == float16 ? 1 << 11 : 1 << 22; }

  std::mt19937_64 random_;
  std::int64_t size_;
  Device device_;
  std::string file_;
  DType dtype_;
  std::vector<Value> values_;
  std::string listing_;
};

}  // namespace tilery::test
