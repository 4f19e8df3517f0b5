#pragma once

#include <fmt/core.h>

#include <utility>

#include "tilery/error.h"

namespace tilery {

template <class ErrorType, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw ErrorType(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tilery
