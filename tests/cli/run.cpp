#include "cli/run.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.h"
#include "support/process.h"

namespace tilery::test {

Outcome run_tilery(std::vector<std::string> arguments) {
  const auto tests = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::string program = tests.parent_path() / "bin" / "tilery";
  std::vector<char*> argv{program.data()};
  for (auto& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const TemporaryFolder folder;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream,
                                     (folder.path() / std::to_string(stream)).c_str(),
                                     O_WRONLY | O_CREAT, 0600);
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), program);
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(folder.path() / "1"), read_file(folder.path() / "2")};
}

void expect_failure(const std::vector<std::string>& arguments, int status,
                    const std::string& message) {
  SCOPED_TRACE(testing::PrintToString(arguments).substr(0, 200));
  const auto outcome = run_tilery(arguments);
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::HasSubstr(message));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
}

void expect_values(Examples examples, const std::string& setup) {
  std::string source = setup + "; [";
  for (const auto& example : examples) source += "(" + example.first + "), '@',";
  const auto outcome = run_tilery({"eval", source + "]"});
  ASSERT_EQ(outcome.status, 0) << outcome.err << source;

  std::size_t start = 1;
  for (const auto& [expression, expected] : examples) {
    const auto end = outcome.out.find(", @", start);
    EXPECT_EQ(outcome.out.substr(start, end - start), expected) << expression;
    start = end + 5;
  }
}

void expect_errors(Examples examples) {
  for (const auto& [expression, message] : examples)
    expect_failure({"eval", expression}, 1, message);
}

}  // namespace tilery::test
