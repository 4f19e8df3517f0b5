#pragma once

#include <array>
#include <span>
#include <utility>

#include "api/kinds.h"

namespace tilery::api {

inline constexpr std::size_t max_parameters = 10;

/// One for each parameter.
using Arguments = std::array<const Argument*, max_parameters>;

/// What a result is where tensors mean what NumPy's arrays do.
enum class Gives : std::uint8_t {
  /// Row-major, and a scalar at rank 0.
  values,
  /// Likewise, but with its axes in the order in which those of the operands lie.
  ordered_values,
  /// In that order, and no scalar.
  array,
  /// In that order, and a scalar if its operand is.
  like_operand,
  /// Of an operand, if strides can say it and no `copy` is asked for.
  view,
  read_only_view,
  real_part,
  imaginary_part,
};

/// A row of the table.
class Function {
 public:
  /// `signature` is Python's, with no types: "sum(x; axis=None, *, keepdims=False)". After a `;`
  /// Python needs keywords, while the command line takes positions up to the `*`. Unless the result
  /// is one tensor, its type follows: "-> int", or a named tuple such as "-> QRResult(Q, R)".
  ///
  /// `call` has a parameter for each, of a type in kinds.h, and returns some `Value`.
  template <class Call>
  Function(std::string_view signature, std::string_view doc, Call call) : doc(doc) {
    adapt(signature, call, static_cast<decltype(std::function(call))*>(nullptr));
  }

  /// For each parameter, the place of its argument or of the first that it collects, or else -1.
  /// A call has `count` positional arguments, of which `limit` may go to parameters that do not
  /// collect, and then one for each of `keywords`.
  std::array<int, max_parameters> match(int count, int limit,
                                        std::span<const std::string_view> keywords) const;

  std::string name;
  std::vector<Parameter> parameters;
  /// How many parameters may be given by position.
  int python_positions = 0;
  int command_line_positions = 0;
  std::string result = "Tensor";
  /// Those of a named tuple.
  std::vector<std::string> fields;
  std::string doc;
  Gives gives = Gives::values;
  std::function<Value(const Arguments&)> call;

 private:
  struct Type {
    std::string_view annotation;
    bool takes_none;
  };

  void parse(std::string_view signature, std::initializer_list<Type> types);

  /// Made with braces, so that the arguments are converted in their order.
  template <class... Ts>
  struct Converted {
    Converted(const auto& call, Ts&&... values) : result(call(std::move(values)...)) {}
    Value result;
  };

  template <class Call, class Result, class... Ts>
  void adapt(std::string_view signature, Call typed, std::function<Result(Ts...)>* /*form*/) {
    static_assert(sizeof...(Ts) <= max_parameters);
    parse(signature, {{kind<std::decay_t<Ts>>.annotation, kind<std::decay_t<Ts>>.takes_none}...});
    call = [typed](const Arguments& arguments) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return Converted<std::decay_t<Ts>...>{typed, as<std::decay_t<Ts>>(*arguments[I])...}.result;
      }(std::index_sequence_for<Ts...>());
    };
  }

  /// The parameters with no default come first.
  int required_ = 0;
  bool collects_ = false;
};

}  // namespace tilery::api
