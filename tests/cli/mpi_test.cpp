#include <gmock/gmock.h>

#include "cli/streaming_files.h"
#include "support/files.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The lines on stderr that are the command's, and not the launcher's.
Words messages(const Outcome& outcome) {
  Words found;
  std::istringstream lines(outcome.err);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("tilery: ")) found.push_back(line);
  }
  return found;
}

class Mpi : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(built("lib/libtilery_mpi.so"))) GTEST_SKIP() << "this build has no MPI";
  }

  /// On this host alone, over shared memory, with more ranks than cores.
  static Outcome mpirun(const Words& job) {
    Words launcher{"mpirun", "--allow-run-as-root", "--oversubscribe", "--timeout", "60"};
    for (const auto& [name, value] : {std::pair("plm", "isolated"),
                                      {"pml", "ob1"},
                                      {"btl", "self,vader"},
                                      {"oob_tcp_if_include", "lo"},
                                      {"mpi_yield_when_idle", "1"},
                                      {"odls_base_sigkill_timeout", "0"}}) {
      launcher = launcher + Words{"--mca", name, value};
    }
    // Open MPI frees little at exit.
    const ScopedVariable sanitizer("ASAN_OPTIONS", "detect_leaks=0");
    return Child(launcher + job).wait();
  }
  static Words ranks(int count, const Words& arguments) {
    return Words{"-n", std::to_string(count), built("bin/tilery")} + arguments;
  }

  void expect_the_plain_bytes(const std::string& work) {
    files_.fill("x.npy", "1201, 997");
    ASSERT_EQ(run_tilery(files_.command(work, "plain")).status, 0);
    for (const int count : {1, 2, 3, 5}) {
      SCOPED_TRACE(count);
      const auto name = std::to_string(count);
      const auto limit = count == 3 ? Words{} : Words{"--memory-limit", "1M"};
      const auto outcome = mpirun(ranks(count, files_.command(work, name) + limit));
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_EQ(outcome.out, "");
      files_.expect_same_results(work, "plain", name);
    }
    EXPECT_THAT(files_.names(), testing::Each(testing::Not(testing::StartsWith("."))));
  }

  Files files_;
};

TEST_F(Mpi, GivesTheBytesOfAStencil) { expect_the_plain_bytes(stencil); }
TEST_F(Mpi, GivesTheBytesOfATranspose) { expect_the_plain_bytes("x.T"); }
TEST_F(Mpi, GivesTheBytesOfASum) { expect_the_plain_bytes("sum(x)"); }
TEST_F(Mpi, GivesTheBytesOfAColumnVariance) { expect_the_plain_bytes("var(x, 0)"); }

TEST_F(Mpi, GivesTheBytesOfAPlanWithALargeTemporary) {
  expect_the_plain_bytes("y = tanh(sin(x) * erf(x)); x = y / std(y) + flip(y); " + stencil);
}

TEST_F(Mpi, GivesTheBytesOfCalls) {
  expect_the_plain_bytes(
      "y = cumulative_sum(sort(x, axis=0), axis=1); svdvals(reshape(abs(rfft(y))[:, :490], (-1, 7, "
      "7)))");
}

TEST_F(Mpi, GivesTheBytesOfEigh) {
  files_.fill("a.npy", "70001, 3, 3");
  expect_the_plain_bytes("eigh");
}

TEST_F(Mpi, PrintsOnceWithMoreRanksThanTiles) {
  const auto outcome = mpirun(
      ranks(5, {"eval", "x = arange(3.); x * x, sum(x), zeros(0) + 1, eigvalsh(eye(2) * x[1:])",
                "--scratch", files_[""]}));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "([0. 1. 4.], 3.0, [], [1. 2.])\n");
}

TEST_F(Mpi, OneRanksFailureEndsTheJobWithItsMessage) {
  files_.fill("x.npy", "1201, 997");
  write_file(files_["out"], "earlier");
  const Files elsewhere;
  const Words command{"eval", "x + 1", "x=x.npy", "-o", files_["out"]};
  const Words here = Words{"-wdir", files_[""]} + ranks(2, command);
  const Words there = Words{"-wdir", elsewhere[""]} + ranks(1, command);
  const auto outcome = mpirun(here + Words{":"} + there);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(messages(outcome), ElementsAre(HasSubstr("rank 2: load: cannot read 'x.npy'")));
  EXPECT_EQ(read_file(files_["out"]), "earlier");
  EXPECT_THAT(files_.names(), ElementsAre("out", "x.npy"));
}

TEST_F(Mpi, AFailureOfAllIsReportedOnce) {
  const auto outcome = mpirun(ranks(3, {"eval", "1", "--memory-limit", "lots"}));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(messages(outcome), ElementsAre(testing::StartsWith("tilery: --memory-limit")));
}

TEST_F(Mpi, RanksWithDifferentCommandsWriteNothing) {
  files_.fill("x.npy", "1201, 997");
  const auto outcome = mpirun(ranks(1, files_.command("x + 1", "out")) + Words{":"} +
                              ranks(1, files_.command("x + 2", "out")));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(messages(outcome), ElementsAre(HasSubstr("the ranks differ")));
  EXPECT_THAT(files_.names(), ElementsAre("x.npy"));
}

TEST_F(Mpi, AProgramSharesWorkOverItsOwnCommunicator) {
  const auto outcome = mpirun({"-n", "5", built("tests/mpi_program"), files_[""]});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(files_.names(), ElementsAre("2.npy", "3.npy"));
  EXPECT_TRUE(files_.are_equal("2.npy", "3.npy"));
}

TEST(WithoutMpi, APlainRunLoadsNone) {
  const auto outcome = Child({"env", "LD_DEBUG=files", built("bin/tilery"), "eval", "sum(ones(9))",
                              "--memory-limit", "1M"})
                           .wait();
  EXPECT_THAT(outcome.err, HasSubstr("libtilery.so"));
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("libmpi")));
}

TEST(WithoutMpi, SeveralRanksAreRefused) {
  const Files files;
  std::filesystem::create_directory(files["bin"]);
  std::filesystem::create_directory(files["lib"]);
  std::filesystem::copy(built("bin/tilery"), files["bin"]);
  for (const auto& library : std::filesystem::directory_iterator(built("lib"))) {
    const std::string name = library.path().filename();
    if (name != "libtilery_mpi.so") create_symlink(library.path(), files["lib/" + name]);
  }
  const auto outcome =
      Child({"env", "OMPI_COMM_WORLD_SIZE=4", files["bin/tilery"], "eval", "1", "-o", files["out"]})
          .wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(messages(outcome), ElementsAre(HasSubstr("has no MPI support")));
  EXPECT_THAT(files.names(), ElementsAre("bin", "lib"));
}

}  // namespace
}  // namespace tilery::test
