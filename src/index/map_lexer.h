#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/fail.h"

namespace tilery::index {

/// MLIR's tokens, one at a time. A token is a part of the text, and empty at its end.
class MapLexer {
 public:
  explicit MapLexer(std::string_view text);

  std::string_view token() const { return token_; }
  bool at_name() const;
  bool at_number() const;

  std::string_view take();
  std::int64_t take_number();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  [[noreturn]] void expected(std::string_view what) const;

  template <class ErrorType = ValueError>
  [[noreturn]] void refuse(std::string_view token, std::string_view problem) const {
    fail<ErrorType>("affine map: {} (at {})", problem, locate(token));
  }

 private:
  std::string locate(std::string_view token) const;

  std::string_view text_;
  std::string_view token_;
};

}  // namespace tilery::index
