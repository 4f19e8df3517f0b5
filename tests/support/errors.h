#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "tilery/error.h"

namespace tilery::test {

/// Whether `call` throws an `ErrorType` whose message holds all of `words`.
template <class ErrorType>
testing::AssertionResult refuses(const std::function<void()>& call,
                                 std::initializer_list<std::string_view> words) {
  try {
    call();
  } catch (const ErrorType& error) {
    for (const std::string_view word : words) {
      if (std::string_view(error.what()).find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << word << "' is not in: " << error.what();
      }
    }
    return testing::AssertionSuccess();
  } catch (const std::exception& error) {
    return testing::AssertionFailure() << "another type of error: " << error.what();
  }
  return testing::AssertionFailure() << "no error";
}

}  // namespace tilery::test

/// EXPECT_REFUSED(ShapeError, a + b, "(2,)", "(3,)")
#define EXPECT_REFUSED(ErrorType, statement, ...) \
  EXPECT_TRUE(::tilery::test::refuses<ErrorType>([&] { statement; }, {__VA_ARGS__}))
