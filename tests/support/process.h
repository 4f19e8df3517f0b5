#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace tilery::test {

/// Runs `body` in a fork, which is killed if it hangs. Its failures are printed, and fail
/// `succeeds`.
pid_t start_fork(const std::function<void()>& body);

/// Runs the current test again in a new process, which has compiled and started nothing.
pid_t start_rerun();
/// Whether this process came from `start_rerun`.
bool is_rerun();

/// Makes a test that begins `if (ran_in_new_process()) return;` run in a process of its own.
bool ran_in_new_process();

/// Waits for a child.
bool succeeds(pid_t child);

/// An empty private folder, removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable, and later puts back what was there.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ~ScopedVariable();
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace tilery::test
