#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "support/process.h"

namespace tilery::test {

struct Outcome {
  /// The exit status, or 128 and the signal.
  int status = 0;
  std::string out;
  std::string err;
  /// The most that was resident. It is never below the peak of the process that started it.
  std::int64_t peak_bytes = 0;
};

using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Such as "bin/tilery", in this build.
std::filesystem::path built(const std::string& file);

/// A program that is running. If nobody waits for it, it is killed.
class Child {
 public:
  /// Stderr goes to the file `terminal`, if there is one.
  explicit Child(Words command, const std::optional<std::string>& terminal = {});
  ~Child();

  void send(int signal) const;
  Outcome wait();

 private:
  TemporaryFolder folder_;
  pid_t id_ = 0;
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
