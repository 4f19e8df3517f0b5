#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tilery/device.h"

namespace tilery::cli {

struct EvalCommand {
  std::string expression;
  /// Names and their files.
  std::vector<std::pair<std::string, std::string>> inputs;
  /// Without one, the result is printed.
  std::optional<std::string> output;
  Device device;
  bool explain = false;
};

void run_eval(const EvalCommand& command);
void run_info();

}  // namespace tilery::cli
