#include "cli/run.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "support/files.h"

namespace tilery::test {

std::filesystem::path built(const std::string& file) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / file;
}

Child::Child(Words command, const std::optional<std::string>& terminal) {
  std::vector<char*> argv;
  for (auto& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const auto redirect = [&](int stream, const std::string& path) {
    posix_spawn_file_actions_addopen(&actions, stream, path.c_str(), O_WRONLY | O_CREAT | O_NOCTTY,
                                     0600);
  };
  redirect(STDOUT_FILENO, folder_.path() / "out");
  redirect(STDERR_FILENO, terminal.value_or(folder_.path() / "err"));
  const int error = posix_spawnp(&id_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
}

Child::~Child() {
  if (id_ == 0) return;
  send(SIGKILL);
  wait();
}

void Child::send(int signal) const { ASSERT_TRUE(id_ > 0 && kill(id_, signal) == 0); }

Outcome Child::wait() {
  int status = 0;
  rusage usage{};
  wait4(std::exchange(id_, 0), &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(folder_.path() / "out"), read_file(folder_.path() / "err"),
          usage.ru_maxrss * 1024};
}

Outcome run_tilery(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), built("bin/tilery"));
  return Child(std::move(arguments)).wait();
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
