#include "runtime/library.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tilery::runtime {
namespace {

namespace fs = std::filesystem;

/// Two folders of wheels, which hold files that are no libraries.
class Wheels : public testing::Test {
 protected:
  Wheels() {
    for (const char* folder : {"a", "b"}) fs::create_directories(root / folder);
    for (const char* file : {"a/libx.so.1", "b/libx.so.1", "b/libx.so.2"})
      std::ofstream{root / file};
    setenv(variable, fmt::format("{0}/a:{0}/absent:{0}/b", root.string()).c_str(), 1);
  }

  ~Wheels() override {
    unsetenv(variable);
    fs::remove_all(root);
  }

  static constexpr const char* variable = "TILERY_WHEEL_FOLDERS";
  const fs::path root = fs::temp_directory_path() / ("tilery-wheels-" + std::to_string(getpid()));
};

TEST_F(Wheels, AreSearchedInTheOrderOfPythonsPath) {
  EXPECT_THAT(
      wheel_paths({"libx.so.2", "libx.so.1"}),
      testing::ElementsAre(root / "a/libx.so.1", root / "b/libx.so.2", root / "b/libx.so.1"));
}

TEST_F(Wheels, ABrokenLibraryIsNamed) {
  EXPECT_THAT([] { Library(wheel_paths({"libx.so.2"}), "no x"); },
              testing::ThrowsMessage<DeviceError>(testing::HasSubstr("b/libx.so.2")));
}

}  // namespace
}  // namespace tilery::runtime
