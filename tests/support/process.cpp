#include "support/process.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace tilery::test {
namespace {

constexpr const char* rerun_variable = "TILERY_TEST_RERUN";
constexpr unsigned seconds_until_hung = 120;

}  // namespace

pid_t start_fork(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(seconds_until_hung);
  EXPECT_NO_THROW(body());
  std::fflush(nullptr);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

pid_t start_rerun() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const auto filter = std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name();
  const auto program = std::filesystem::read_symlink("/proc/self/exe");
  return start_fork([&] {
    setenv(rerun_variable, "1", 1);
    unsetenv("GTEST_TOTAL_SHARDS");
    unsetenv("GTEST_SHARD_INDEX");
    if (const char* emulator = std::getenv("TILERY_TEST_EMULATOR")) {
      execl(emulator, emulator, program.c_str(), filter.c_str(), "--gtest_brief=1", nullptr);
    } else {
      execl(program.c_str(), program.c_str(), filter.c_str(), "--gtest_brief=1", nullptr);
    }
    ADD_FAILURE() << "cannot run " << program;
  });
}

bool is_rerun() { return std::getenv(rerun_variable) != nullptr; }

bool ran_in_new_process() {
  if (is_rerun()) return false;
  EXPECT_TRUE(succeeds(start_rerun()));
  return true;
}

bool succeeds(pid_t child) {
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "tilery-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (before_) {
    setenv(name_, before_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

}  // namespace tilery::test
