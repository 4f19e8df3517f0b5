#pragma once

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace tilery::test {

struct Outcome {
  /// The exit status, or 128 and the signal.
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the `tilery` command of this build.
Outcome run_tilery(std::vector<std::string> arguments);

/// Expects one line on stderr that holds `message`, and nothing on stdout.
void expect_failure(const std::vector<std::string>& arguments, int status,
                    const std::string& message);

/// Expressions and what each must print.
using Examples = std::initializer_list<std::pair<std::string, std::string>>;

/// Evaluates all in one process, after the steps `setup`.
void expect_values(Examples examples, const std::string& setup = "");

/// Each fails with status 1 and a message that holds its text.
void expect_errors(Examples examples);

}  // namespace tilery::test
