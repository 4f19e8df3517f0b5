#pragma once

#include <gtest/gtest.h>

#include <set>

#include "cli/run.h"

namespace tilery::test {

/// A folder of inputs and outputs. Only other processes read or write their data.
class Files {
 public:
  std::string operator[](const std::string& name) const { return folder_.path() / name; }

  /// Floats of many magnitudes, so that a sum in another order has other bits.
  void fill(const std::string& name, const std::string& shape) const {
    const auto outcome = run_tilery(
        {"eval",
         "s = (" + shape + "); i = reshape(arange(zeros(s).size), s); " +
             "astype(i * 48271 % 65521 - 32760, float32) / astype(i % 1009 + 1, float32)",
         "-o", (*this)[name]});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  bool are_equal(const std::string& a, const std::string& b) const {
    return Child({"cmp", (*this)[a], (*this)[b]}).wait().status == 0;
  }

  std::set<std::string> names() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  /// Arguments that write `name`, and for eigh also "`name`.values". `work` is "eigh" for the
  /// matrices in a.npy, or an expression of x.npy.
  Words command(const std::string& work, const std::string& name) const {
    const auto output = (*this)[name];
    if (work != "eigh") return {"eval", work, "x=" + (*this)["x.npy"], "-o", output};
    return {"eigh", (*this)["a.npy"], "--vectors", output, "--values", output + ".values"};
  }

  /// Compares the outputs of two such commands.
  void expect_same_results(const std::string& work, const std::string& a,
                           const std::string& b) const {
    EXPECT_TRUE(are_equal(a, b));
    EXPECT_TRUE(work != "eigh" || are_equal(a + ".values", b + ".values"));
  }

 private:
  TemporaryFolder folder_;
};

inline const std::string stencil =
    "x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1]";

}  // namespace tilery::test
