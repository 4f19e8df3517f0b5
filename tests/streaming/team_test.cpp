#include <barrier>
#include <csignal>
#include <thread>

#include "programs.h"
#include "support/process.h"

namespace tilery::test {
namespace {

struct Meeting {
  explicit Meeting(int size) : everyone(size), offers(size) {}

  std::barrier<> everyone;
  std::vector<std::vector<std::byte>> offers;
};

/// Threads stand in for processes.
class ThreadTeam final : public Team {
 public:
  ThreadTeam(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(meeting_.offers.size()); }
  void combine(std::span<std::byte> bytes) override {
    meeting_.offers[rank_].assign(bytes.begin(), bytes.end());
    meeting_.everyone.arrive_and_wait();
    for (const auto& offer : meeting_.offers) {
      EXPECT_EQ(offer.size(), bytes.size());
      for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] |= offer.at(i);
    }
    meeting_.everyone.arrive_and_wait();
  }

 private:
  Meeting& meeting_;
  int rank_;
};

class Teamwork : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  void run(int size, const std::function<void(StreamingOptions, int rank)>& member) const {
    Meeting meeting(size);
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < size; ++rank) {
      threads.emplace_back(
          member,
          StreamingOptions{
              300'000, {}, folder.string(), {}, std::make_shared<ThreadTeam>(meeting, rank)},
          rank);
    }
  }

  const std::filesystem::path folder = new_folder();
};

TEST_F(Teamwork, EveryMemberGetsTheBitsOfTheRunInMemory) {
  const Tensor x = mapped_noise(folder / "x.npy", {331, 257});
  for (const Program& program : programs()) {
    const std::string expected = bytes_of(program.of(x));
    run(3, [&](const StreamingOptions& options, int rank) {
      const Streaming scope(options);
      save(folder / "y.npy", program.of(x));
      EXPECT_TRUE(bytes_of(load(folder / "y.npy")) == expected)
          << program.name << ", rank " << rank;
      EXPECT_TRUE(bytes_of(program.of(x)) == expected) << program.name << ", rank " << rank;
    });
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 2);
}

TEST_F(Teamwork, SharesOutTheBatchesOfCalls) {
  const Tensor a = mapped_noise(folder / "a.npy", {301, 11, 11});
  for (const BatchProgram& program : batch_programs()) {
    std::vector<std::string> expected;
    for (const Tensor& x : program.of(a)) expected.push_back(bytes_of(x));
    run(3, [&](const StreamingOptions& options, int rank) {
      const Streaming scope(options);
      const SavedFiles files = numbered(folder, program.of(a));
      save(files);
      for (std::size_t i = 0; i < files.size(); ++i) {
        EXPECT_TRUE(bytes_of(load(files[i].first)) == expected[i]) << program.name << ", " << rank;
        EXPECT_TRUE(bytes_of(files[i].second) == expected[i]) << program.name << ", " << rank;
      }
    });
  }
}

TEST_F(Teamwork, OneMemberMayHaveReadWhatTheOthersLeftOnDisk) {
  const Tensor on_disk = mapped_noise(folder / "x.npy", {1031, 1013});
  const Tensor read = load(folder / "x.npy");
  const std::string expected = bytes_of(flip(read) + read);
  run(3, [&](const StreamingOptions& options, int rank) {
    const Tensor x = rank == 1 ? read : on_disk;
    const Streaming scope(options);
    EXPECT_TRUE(bytes_of(flip(x) + x) == expected) << rank;
  });
}

TEST_F(Teamwork, MayHaveMoreMembersThanTilesAndAssignToItsOwnMemory) {
  run(5, [&](const StreamingOptions& options, int /*rank*/) {
    const Streaming scope(options);
    Tensor x = arange(2) + 5;
    x[0] = sum(x);
    EXPECT_EQ(x.to_vector<int>(), (std::vector{11, 6}));
  });
}

TEST_F(Teamwork, RemovesWhatAKilledTeamLeftButNotWhatALiveOneUses) {
  const auto file_count = [&] {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  };
  const auto save_with = [&](const char* name, const std::function<void(double)>& progress) {
    run(2, [&](StreamingOptions options, int rank) {
      if (rank == 0) options.progress = progress;
      const Streaming scope(options);
      save(folder / name, arange(100'000));
    });
  };
  EXPECT_FALSE(succeeds(start_fork([&] { save_with("a.npy", [](double) { raise(SIGKILL); }); })));
  EXPECT_EQ(file_count(), 1);
  save_with("b.npy", [&](double done) {
    if (done == 0) save_with("c.npy", {});
  });
  EXPECT_EQ(file_count(), 2);
  EXPECT_EQ(load(folder / "b.npy")[-1].item<int>(), 99'999);
}

TEST_F(Teamwork, OneMembersFailureReachesAllAndLeavesNoFile) {
  run(3, [&](StreamingOptions options, int rank) {
    options.progress = [rank](double) {
      if (rank == 1) throw std::runtime_error("the disk is on fire");
    };
    const Streaming scope(options);
    try {
      save(folder / "y.npy", arange(100'000));
      ADD_FAILURE() << "rank " << rank << " saw no error";
    } catch (const std::exception& error) {
      EXPECT_STREQ(error.what(), rank == 1 ? "the disk is on fire" : "rank 1: the disk is on fire");
    }
  });
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

}  // namespace
}  // namespace tilery::test
