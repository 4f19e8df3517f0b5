#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

/// Each fuzzer's one function. It catches the errors that a parser may give, and no others.
void try_input(std::string_view text);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program has one source.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
