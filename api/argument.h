#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tilery/error.h"
#include "tilery/tensor.h"

// What passes between a front end, which is Python or the command line, and the table.
namespace tilery::api {

using Tensors = std::vector<Tensor>;

/// As a result: the first argument itself.
struct Unchanged {};

/// A result or a default, of which a front end makes a value of its own. The first is None.
using Value =
    std::variant<std::monostate, Scalar, std::string, Tensor, DType, Shape, Tensors, Unchanged>;

struct Parameter {
  std::string function;
  std::string name;
  /// Its type in Python.
  std::string annotation{};
  /// The default as it is written. Empty if it has none.
  std::string default_text{};
  Value default_value{};
  /// Whether it takes all further positional arguments, as one sequence.
  bool collects = false;
};

/// A front end's value, given for a parameter. Each conversion refuses what does not fit with a
/// TypeError that says what would. kinds.h makes the library's types of these.
class Argument {
 public:
  enum class Form : std::uint8_t { none, number, text, tensor, sequence, other };

  explicit Argument(const Parameter& parameter) : parameter(parameter) {}

  /// A number is a plain one, with no dtype.
  virtual Form form() const = 0;
  virtual void for_each(const std::function<void(const Argument&)>& visit) const = 0;

  virtual Tensor tensor() const = 0;
  /// Likewise, but an empty list holds integers.
  virtual Tensor index_tensor() const = 0;
  virtual Operand operand() const = 0;
  /// What could stand between the brackets of a subscript.
  virtual Indices indices() const = 0;
  /// An integer past 64 bits is taken only for a floating `target`.
  virtual Scalar scalar(std::optional<DType> target) const = 0;
  virtual double real() const = 0;
  virtual std::int64_t integer() const = 0;
  virtual int axis() const = 0;
  virtual std::string text() const = 0;
  virtual DType dtype() const = 0;
  /// Of one tensor. It may be called until the row's call returns.
  virtual std::function<Tensor(const Tensor&)> function() const = 0;
  /// None stands for `home()`.
  virtual Device device() const = 0;
  /// Where new tensors go.
  virtual Device home() const { return {}; }

  // These spare a copy of memory that is shared with another library.

  /// For its shape, dtype and device alone.
  virtual Tensor prototype() const { return tensor(); }
  virtual Tensor part(const std::function<Tensor(const Tensor&)>& pick) const {
    return pick(tensor());
  }
  /// Over another library's array, if it is one. Evaluate what reads it before the call returns.
  virtual std::optional<Tensor> borrow() const { return std::nullopt; }

  // Only Python has such objects.
  virtual std::string path() const { return text(); }
  virtual void set_attribute(const char* /*name*/, const Tensor& /*value*/) const {
    throw TypeError("expected None");
  }

  /// Runs a conversion, and has its TypeError name the function and the parameter.
  template <class Convert>
  auto naming_faults(Convert convert) const {
    try {
      return convert();
    } catch (const TypeError& error) {
      throw TypeError(fault(parameter.function, parameter.name, error.what()));
    }
  }

  static std::string fault(std::string_view function, std::string_view parameter,
                           std::string_view problem);

  const Parameter& parameter;

 protected:
  ~Argument() = default;
};

}  // namespace tilery::api
