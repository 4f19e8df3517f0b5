#include "support/files.h"

#include <gmock/gmock.h>

#include "cli/run.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

class CommandFiles : public testing::Test {
 protected:
  std::string path(const std::string& name) const { return folder_.path() / name; }
  std::string written(const std::string& name, std::string_view text) const {
    write_file(path(name), text);
    return path(name);
  }
  static std::string printed(const std::string& source, const Words& options = {}) {
    const Outcome outcome = run_tilery(Words{"eval", "x", "x=" + source} + options);
    return outcome.out + outcome.err;
  }

  TemporaryFolder folder_;
};

TEST_F(CommandFiles, NamesAMemberOfAnArchive) {
  const auto file = path("12:30.npz");
  save_archive(file, {{"a", asarray({1})}, {"b:c", asarray({2})}});
  EXPECT_EQ(printed(file + ":a"), "[1]\n");
  EXPECT_EQ(printed(file + ":b:c"), "[2]\n");
  expect_failure({"eval", "x", "x=" + file}, 1, "2 arrays (a, b:c); name one");
  save(file, asarray({3}));
  EXPECT_EQ(printed(file), "[3]\n");
  save(path("x.npy"), asarray({3}));
  expect_failure({"eval", "x", "x=" + path("x.npy:a")}, 1, "no member or column 'a'");
}

TEST_F(CommandFiles, ChoosesColumns) {
  const auto file = written("t.csv", "name,\"a, b\",2020,c\nx,1,2,3\n");
  EXPECT_EQ(printed(file + ":c,\"a, b\",\"2020\",1,-1", {"--header"}), "[[3. 1. 2. 1. 3.]]\n");
  expect_failure({"eval", "x", "x=" + file}, 1, "t.csv': row 1, column 1: 'name' is not a number");
}

TEST_F(CommandFiles, TakesATablesLayout) {
  const auto file = written("t.csv", "9\n1,5\n");
  EXPECT_EQ(printed(file, {"--decimal", ","}), "[9.  1.5]\n");
  EXPECT_EQ(printed(file, {"--skip-rows", "1", "--delimiter", ",", "--no-header"}), "[[1. 5.]]\n");
  expect_failure({"eval", "1", "--delimiter", "x"}, 2, "tab, space or one of");
}

TEST_F(CommandFiles, TakesATablesDType) {
  const auto file = written("t.csv", "time\n1700000000000000001\n");
  EXPECT_EQ(printed(file, {"--dtype", "int64"}), "[1700000000000000001]\n");
  expect_failure({"eval", "x", "x=" + file}, 1, "float64 would round 1700000000000000001");
  expect_failure({"eval", "1", "--dtype", "long"}, 2, "a dtype such as");
}

TEST_F(CommandFiles, WritesOverAnInputThatItLeftOnDisk) {
  save(path("x.npy"), asarray({1, 2}));
  EXPECT_EQ(
      run_tilery({"eval", "x[::-1]", "x=" + path("x.npy"), "--mmap", "-o", path("x.npy")}).err, "");
  EXPECT_EQ(printed(path("x.npy")), "[2 1]\n");
}

TEST_F(CommandFiles, SavesByExtension) {
  const auto matrix = written("m.txt", "2 0\n0 0.5\n");
  EXPECT_EQ(run_tilery({"eigh", matrix, "--values", path("w.CSV")}).err, "");
  EXPECT_EQ(read_file(path("w.CSV")), "0.5\n2\n");
  EXPECT_EQ(run_tilery({"eval", "eigh(a)", "a=" + matrix, "-o", path("r.npz"), "--compress"}).err,
            "");
  EXPECT_EQ(printed(path("r.npz:eigenvalues")), "[0.5 2. ]\n");
  expect_failure({"eval", "1", "-o", path("x.npy"), "--compress"}, 2, "FILE.npz");
}

}  // namespace
}  // namespace tilery::test
