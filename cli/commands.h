#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "files.h"
#include "placement.h"
#include "tilery/linalg.h"

namespace tilery::cli {

struct EvalCommand {
  std::string expression;
  /// Names and their files.
  std::vector<std::pair<std::string, std::string>> inputs;
  InputOptions reading;
  /// Without one, the result is printed.
  std::optional<std::string> output;
  bool compress = false;
  Resources resources;
  bool explain = false;
};

struct EighCommand {
  std::string input;
  InputOptions reading;
  /// With neither file, both results are printed.
  std::optional<std::string> values;
  std::optional<std::string> vectors;
  Resources resources;
  linalg::EighOptions options;
};

void run_eval(const EvalCommand& command);
/// If a matrix fails, this throws after it has written the results.
void run_eigh(const EighCommand& command);
void run_info();

}  // namespace tilery::cli
