#include <fmt/core.h>
#include <gtest/gtest.h>

#include "run.h"
#include "support/process.h"

namespace tilery::test {
namespace {

std::vector<std::string> slices(const std::string& map, const std::string& domain,
                                const std::string& tile, std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"slices", map, "--domain", domain, "--tile", tile});
  return more;
}

TEST(Slices, FollowsARollRowByRow) {
  std::string table = "tile            slice           tight  pieces\n";
  int row = 0;
  for (const int read : {2, 0, 1, 2}) {
    for (int column = 0; column < 128; column += 16) {
      const auto box = [&](int i) {
        return fmt::format("[{}:{}, {}:{}]", i, i + 1, column, column + 16);
      };
      table += fmt::format("{:14}  {:14}  yes\n", box(row), box(read));
    }
    ++row;
  }
  EXPECT_EQ(run_tilery(slices("(d0, d1) -> ((d0 - 1) mod 3, d1)", "4x128", "1x16")).out, table);
}

TEST(Slices, ShowsPiecesAndAShortLastTile) {
  EXPECT_EQ(run_tilery(slices("(i)[k, n] -> ((i + k) mod n)", "7", "4",
                              {"--symbol", "k=-2", "--symbol", "n=7"}))
                .out,
            "tile   slice  tight  pieces\n"
            "[0:4]  [0:7]  yes    [5:7] [0:2]\n"
            "[4:7]  [2:5]  yes\n");
}

TEST(Slices, TakesDomainsOfNoPointsAndOfNoDimensions) {
  EXPECT_EQ(run_tilery(slices("(i, j) -> (j)", "0x5", "2x2", {"--json"})).out, "[\n]\n");
  EXPECT_TRUE(run_tilery(slices("() -> (3)", "", "")).out.ends_with("[]     [3:4]  yes\n"));
}

TEST(Slices, RefusesBadInput) {
  const std::string map = "(i) -> (i * 4)";
  expect_failure(slices("(i) -> (i mod 0)", "4", "2"), 1, "column 11");
  expect_failure(slices(map, "4x4", "2x2"), 1, "(4, 4)");
  expect_failure(slices(map, "4611686018427387904", "2"), 1, "overflows");
  expect_failure(slices(map, "4", "2x2"), 2, "same number of sizes");
  expect_failure(slices(map, "4", "0"), 2, "--tile");
  expect_failure(slices(map, "4x", "2"), 2, "'4x'");
  expect_failure(slices(map, "4", "2", {"--symbol", "n"}), 2, "NAME=INTEGER");

  const TemporaryFolder folder;
  const std::string picture = folder.path() / "slices.svg";
  expect_failure(slices(map, "1000000000000", "1", {"--svg", picture}), 1, "at most 1024 tiles");
  expect_failure(slices("(i) -> (i, i, i)", "4", "1", {"--svg", picture}), 1, "1 or 2");
  expect_failure(slices(map, "4", "1", {"--svg", picture + "/in"}), 1, "cannot write");
}

}  // namespace
}  // namespace tilery::test
