#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lexer.h"

namespace tilery::cli {

/// Takes its operands from a stack and puts its result there. Code in this postfix form is run and
/// freed without recursion, however long the expression.
struct Instruction {
  enum class Action : std::uint8_t {
    literal,
    variable,
    unary,
    binary,
    attribute,
    subscript,  ///< takes a value and its index
    slice,      ///< takes start, stop and step
    tuple,
    list,
    call,
    lambda,  ///< its token names the parameter
  };

  Action action;
  /// The literal, name or operator, and the place to report errors at.
  Token token;
  /// The operands that it takes.
  std::size_t count = 0;
  /// Names the last arguments of a call.
  std::vector<std::string_view> keywords{};
  /// Of a lambda.
  std::vector<Instruction> body{};
};

using Code = std::vector<Instruction>;

/// `value`, `target = value`, `target[index] += value` or `first, second = value`.
struct Step {
  /// Of kind `end` unless there is just one.
  Token target;
  std::vector<Token> unpacked;
  Code index;
  /// "=", or an operator and "=".
  Token assignment;
  Code value;
};

/// At least one step; they refer to the text of `source`. A syntax error names its column.
std::vector<Step> parse(std::string_view source);

}  // namespace tilery::cli
