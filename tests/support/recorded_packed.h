#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/data.h"

namespace tilery::test {

/// One call of an intrinsic on an NVIDIA H200, under CUDA 13.0.
struct RecordedCall {
  /// Those that it does not take are 0.
  std::uint32_t operands[3] = {};
  std::uint32_t result = 0;
  /// '0' or '1' for each, in the order of CUDA's parameters.
  std::string predicates;
};

/// The rows of hopper.csv, by name. A bundle has no source tree, and keeps it with the other data.
inline std::map<std::string, std::vector<RecordedCall>, std::less<>> recorded_packed_calls() {
  std::ifstream file(
      shared_data("packed/hopper.csv").value_or(TILERY_SOURCE_DIR "/tests/data/packed/hopper.csv"));
  std::map<std::string, std::vector<RecordedCall>, std::less<>> calls;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream row(line);
    const auto cell = [&] {
      std::string text;
      std::getline(row, text, ',');
      return text;
    };
    const auto word = [&] { return static_cast<std::uint32_t>(std::stoul("0" + cell(), {}, 16)); };
    auto& list = calls[cell()];
    list.push_back({{word(), word(), word()}, word(), cell()});
  }
  return calls;
}

}  // namespace tilery::test
