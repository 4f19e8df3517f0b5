#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tilery::io {

/// What is wrong inside a file. Whoever knows its name turns this into a FileError.
struct BadContents : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The start of some text from a file, made safe to put in a one-line message.
std::string printable(std::string_view text);

}  // namespace tilery::io
