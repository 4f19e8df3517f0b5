#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/devices.h"
#include "support/files.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Save : public test::OnDevice {
 protected:
  test::TemporaryFolder folder_;
  const std::string path_ = folder_.path() / "x.npy";
};
TILERY_ON_EACH_DEVICE(Save);

TEST_P(Save, WritesNumPysFormat) {
  save(path_, permute_dims(put<std::int16_t>({1, 2, 3, 4, 5, 6}, {2, 3})));
  std::string expected("\x93NUMPY\x01\0\x76\0", 10);
  expected += "{'descr': '<i2', 'fortran_order': False, 'shape': (3, 2), }";
  expected.resize(127, ' ');
  expected += std::string("\n\1\0\4\0\2\0\5\0\3\0\6\0", 13);
  EXPECT_EQ(test::read_file(path_), expected);
}

TEST_P(Save, KeepsEveryDTypeAndShape) {
  const std::vector<std::uint8_t> bytes(6 * 16, 1);
  for (const auto dtype : {bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16,
                           float32, float64, complex64, complex128}) {
    for (const auto& [shape, size] :
         {std::pair<Shape, int>{{}, 1}, {{0, 3}, 0}, {{2, 3}, 6}, {Shape(max_rank, 1), 1}}) {
      save(path_, asarray(bytes.data(), size, dtype, shape, {.device = device()}));
      const auto x = load(path_);
      ASSERT_EQ(x.dtype(), dtype);
      ASSERT_EQ(x.shape(), shape);
      const auto* data = static_cast<const std::uint8_t*>(x.data());
      EXPECT_TRUE(std::equal(data, data + size * itemsize(dtype), bytes.begin())) << name(dtype);
    }
  }
}

TEST_P(Save, ReplacesTheFileThatItReads) {
  save(path_, put({1, 2, 3}));
  const auto old = load(path_, {.mmap = true});
  save(path_, flip(old.to(device())));
  save(path_, load(path_, {.mmap = true}));
  EXPECT_THAT(load(path_).to_vector<int>(), ElementsAre(3, 2, 1));
  EXPECT_THAT(old.to_vector<int>(), ElementsAre(1, 2, 3));
}

TEST_P(Save, KeepsLinksAndPermissions) {
  save(path_, put({1}));
  fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("x.npy", folder_.path() / "link.npy");
  save(folder_.path() / "link.npy", put({2}));
  EXPECT_TRUE(fs::is_symlink(folder_.path() / "link.npy"));
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(load(path_).item<int>(), 2);
}

TEST_P(Save, WritesIntoAPipe) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  const int reader = open(path_.c_str(), O_RDONLY | O_NONBLOCK);
  save(path_, put({1, 2}));
  char received[256];
  EXPECT_EQ(read(reader, received, sizeof received), 128 + 8);
  EXPECT_TRUE(fs::is_fifo(path_));
  close(reader);
}

/// Writing past 1000 bytes then fails as on a full disk, and raises SIGXFSZ.
void limit_file_sizes() {
  const rlimit small{1000, 1000};
  const rlimit no_core{};
  setrlimit(RLIMIT_FSIZE, &small);
  setrlimit(RLIMIT_CORE, &no_core);
}

TEST(Saving, AFullDiskOrAKillLeavesTheOldFileAndNothingElse) {
  const auto large = asarray(std::vector<double>(1000, 0.125));
  for (const char* name : {"x.npy", "x.npz", "x.csv"}) {
    const test::TemporaryFolder folder;
    const std::string path = folder.path() / name;
    save(path, asarray({7.0}));
    EXPECT_TRUE(test::succeeds(test::start_fork([&] {
      std::signal(SIGXFSZ, SIG_IGN);
      limit_file_sizes();
      EXPECT_THAT([&] { save(path, large); }, ThrowsMessage<FileError>(HasSubstr("too large")));
    })));
    EXPECT_FALSE(test::succeeds(test::start_fork([&] {
      std::signal(SIGXFSZ, [](int) { kill(getpid(), SIGKILL); });
      limit_file_sizes();
      save(path, large);
    })));
    EXPECT_EQ(load(path).item<double>(), 7) << name;
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1) << name;
  }
}

TEST(Saving, LeavesAReadOnlyFileAlone) {
  const test::TemporaryFolder folder;
  const std::string path = folder.path() / "x.npy";
  save(path, asarray({1}));
  fs::permissions(folder.path(), fs::perms::all);
  fs::permissions(path, fs::perms::owner_read);
  EXPECT_TRUE(test::succeeds(test::start_fork([&] {
    constexpr uid_t nobody = 65534;
    if (geteuid() == 0 && seteuid(nobody) != 0) return;
    EXPECT_THAT([&] { save(path, asarray({2})); }, ThrowsMessage<FileError>(HasSubstr("denied")));
  })));
  EXPECT_EQ(load(path).item<int>(), 1);
}

TEST_P(Save, SaysWhyItCannot) {
  EXPECT_THAT([&] { save(path_, ones({1}, as(bfloat16))); },
              ThrowsMessage<TypeError>(HasSubstr("bfloat16")));
  EXPECT_THAT([&] { save(folder_.path() / "absent/x.npy", put({1})); },
              ThrowsMessage<FileError>(HasSubstr("absent/x.npy': No such file")));
  EXPECT_THROW(save(folder_.path(), put({1})), FileError);
}

}  // namespace
}  // namespace tilery
