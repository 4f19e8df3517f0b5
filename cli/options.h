#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "ranks.h"

namespace tilery::cli {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads the arguments after the program's name, and runs the command or prints the help.
void run_command(const std::vector<std::string>& arguments, const std::shared_ptr<Ranks>& ranks);

}  // namespace tilery::cli
