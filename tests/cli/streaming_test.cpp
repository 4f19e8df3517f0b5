#include <fcntl.h>
#include <gmock/gmock.h>

#include <csignal>

#include "cli/streaming_files.h"
#include "support/devices.h"
#include "support/files.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::int64_t mebibyte = 1 << 20;
const std::string erase_line = "\r\x1b[K";

/// A pseudo-terminal, and all that has been written to it.
class Terminal {
 public:
  Terminal() = default;
  Terminal(const Terminal&) = delete;
  ~Terminal() { close(master_); }

  bool is_open() const { return is_open_; }
  std::string path() const { return ptsname(master_); }

  /// Reads until the text holds `mark`, or the writer has gone.
  const std::string& read(const char* mark = nullptr) {
    char piece[4096];
    while (!mark || text_.find(mark) == std::string::npos) {
      const auto count = ::read(master_, piece, sizeof piece);
      if (count <= 0) break;
      text_.append(piece, count);
    }
    return text_;
  }

 private:
  int master_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  bool is_open_ = grantpt(master_) == 0 && unlockpt(master_) == 0;
  std::string text_;
};

class StreamingCommand : public OnDevice {
 protected:
  static Words on_device() { return {"--device", to_string(device())}; }
  static Words limited(const std::string& size = "1M") {
    return on_device() + Words{"--memory-limit", size};
  }

  /// The files have 16 times the limit, which must be so large that a resident one would show.
  void check_memory(std::int64_t limit) {
    if (ran_in_new_process()) return;
    const std::int64_t elements = 16 * limit / 4;
    files_.fill("x.npy", std::to_string(elements / 8191 + 1) + ", 8191");
    files_.fill("a.npy", std::to_string(elements / 9 + 1) + ", 3, 3");
    std::int64_t allowed = limit + 128 * mebibyte;
    if (device().is_cuda()) {
      // What the driver and NVRTC take, with nothing in the kernel cache.
      const ScopedVariable cache("TILERY_CACHE_DIR", files_["cache"]);
      allowed += run_tilery(Words{"eval", "eigh(eye(3))"} + on_device()).peak_bytes;
    }
    const char* const shuffled = "sum(reshape(reshape(x.T, (-1, 8191)).T, (-1, 8191)), 1)";
    for (const auto& work : Words{"roll(x, (1001, -77), (0, 1))", "flip(x)", "x.T", stencil,
                                  "var(x, 0)", shuffled, "eigh"}) {
      SCOPED_TRACE(work);
      const auto plain = run_tilery(files_.command(work, "plain") + on_device());
      const auto streamed =
          run_tilery(files_.command(work, "streamed") + limited(std::to_string(limit)));
      ASSERT_EQ(plain.status + streamed.status, 0) << plain.err << streamed.err;
      files_.expect_same_results(work, "plain", "streamed");
#ifndef __SANITIZE_THREAD__  // Its shadow memory is several times the limit.
      EXPECT_LT(streamed.peak_bytes, allowed);
#endif
      EXPECT_TRUE(device().is_cuda() || plain.peak_bytes > allowed);
      // Replacing a file would make the file system write the new one out.
      for (const char* name : {"plain", "streamed"}) std::filesystem::remove(files_[name]);
    }
  }

  Files files_;
};
TILERY_ON_EACH_DEVICE(StreamingCommand);

TEST_P(StreamingCommand, StaysWithinTheLimitOnSixteenTimesAsMuch) { check_memory(12 * mebibyte); }

using HugeStreamingCommand = StreamingCommand;
TILERY_ON_EACH_DEVICE(HugeStreamingCommand);

TEST_P(HugeStreamingCommand, StaysWithinTheLimitPastFourGibibytes) { check_memory(257 * mebibyte); }

TEST_P(StreamingCommand, SavesOverItsInput) {
  files_.fill("x.npy", "1201, 997");
  ASSERT_EQ(run_tilery(files_.command("flip(x.T)", "plain")).status, 0);
  const auto outcome = run_tilery(files_.command("flip(x.T)", "x.npy") + limited());
  EXPECT_EQ(outcome.out + outcome.err, "");
  EXPECT_TRUE(files_.are_equal("plain", "x.npy"));
  EXPECT_THAT(files_.names(), ElementsAre("plain", "x.npy"));
}

TEST_P(StreamingCommand, PrintsWhatThePlainRunPrints) {
  files_.fill("a.npy", "70001, 3, 3");
  for (const auto& command : {Words{"eval", "-a[::-1], sum(a), argmax(a)", "a=" + files_["a.npy"]},
                              Words{"eigh", files_["a.npy"]}}) {
    // The options may stand before an expression that starts with a minus.
    Words streamed = command;
    const Words options = limited() + Words{"--scratch", files_[""]};
    streamed.insert(streamed.begin() + 1, options.begin(), options.end());
    const auto outcome = run_tilery(streamed);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, run_tilery(command + on_device()).out);
  }
}

TEST_P(StreamingCommand, CountsTheFailedMatricesOfAllTiles) {
  run_tilery({"eval", "a = ones((3, 100000, 2, 2)); a[1:, 77777::10000, 1, 0] = nan", "-o",
              files_["a.npy"]});
  expect_failure(files_.command("eigh", "v") + limited(), 1,
                 "6 of 300000 matrices held NaN or inf (the first at [1, 77777])");
  EXPECT_THAT(files_.names(), ElementsAre("a.npy", "v", "v.values"));
}

TEST_P(StreamingCommand, KeepsEarlierOutputsWhenTheDiskIsFull) {
  files_.fill("x.npy", "1201, 997");
  files_.fill("a.npy", "70001, 3, 3");
  for (const char* name : {"out", "out.values"}) write_file(files_[name], "earlier");
  // Eigh's values would fit, and its vectors do not.
  const Words tilery{"prlimit", "--fsize=2000000", built("bin/tilery")};
  for (const char* work : {"x + 1", "eigh"}) {
    const auto outcome = Child(tilery + files_.command(work, "out") + limited()).wait();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("File too large"));
    EXPECT_EQ(read_file(files_["out"]), "earlier");
    EXPECT_TRUE(read_file(files_["out.values"]) == "earlier");
    EXPECT_THAT(files_.names(), ElementsAre("a.npy", "out", "out.values", "x.npy"));
  }
}

class StreamingOnATerminal : public testing::Test {
 protected:
  void SetUp() override {
    if (!Terminal().is_open()) GTEST_SKIP() << "there are no terminals, as in a bare chroot";
  }
};

TEST_F(StreamingOnATerminal, ShowsABarAndErasesIt) {
  const Files files;
  files.fill("x.npy", "1201, 997");
  const Words command = Words{built("bin/tilery")} + files.command("x + 1", "out");
  Terminal terminal;
  Child child(command + Words{"--memory-limit", "1M"}, terminal.path());
  EXPECT_THAT(terminal.read(),
              testing::MatchesRegex("(\r\\[[#.]{30}\\] [ 0-9][0-9]%){3,}\r\x1b\\[K"));
  EXPECT_EQ(child.wait().status, 0);
}

TEST_F(StreamingOnATerminal, ErasesTheBarBeforeAnError) {
  Terminal terminal;
  Child child({built("bin/tilery"), "eval", "arange(3e6)", "-o", "/dev/full", "--memory-limit=1M"},
              terminal.path());
  EXPECT_THAT(terminal.read(), testing::ContainsRegex("(^|\x1b\\[K)tilery: .*No space left"));
  EXPECT_EQ(child.wait().status, 1);
}

TEST_F(StreamingOnATerminal, ASignalLeavesTheEarlierOutput) {
  // A shell makes its background jobs ignore it.
  std::signal(SIGINT, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const Files files;
    write_file(files["out"], "earlier");
    Terminal terminal;
    Child child({built("bin/tilery"), "eval", "sum(sin(arange(4e6)[:, None] + arange(500.)), 1)",
                 "-o", files["out"], "--memory-limit", "256K"},
                terminal.path());
    terminal.read("1%");
    child.send(signal);
    const auto shown = terminal.read();
    EXPECT_EQ(child.wait().status, 128 + signal);
    EXPECT_EQ(read_file(files["out"]), "earlier");
    if (signal == SIGKILL) continue;
    EXPECT_THAT(shown, testing::EndsWith(erase_line));
    EXPECT_THAT(files.names(), ElementsAre("out"));
  }
}

TEST(Command, ReportsWrongUsageOfStreaming) {
  expect_failure({"eval", "1", "--memory-limit", "lots"}, 2, "lots");
  expect_failure({"eigh", "a.npy", "--memory-limit", "-1M"}, 2, "-1M");
  expect_failure({"eval", "1", "--memory-limit", "1M", "--scratch", "/dev/null"}, 1,
                 "'/dev/null' is not a folder");
  expect_failure({"eval", "eigh(eye(2000))", "--memory-limit", "1M"}, 1, "eigh");
}

}  // namespace
}  // namespace tilery::test
