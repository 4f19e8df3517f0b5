#include "runtime/disk_cache.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "support/process.h"
#include "tilery/evaluation.h"

namespace tilery::runtime {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public testing::Test {
 protected:
  fs::path entry(Digest of) const { return folder / (to_string(of) + ".kernel"); }

  const test::TemporaryFolder root;
  const fs::path folder = root.path() / "made" / "later";
  const DiskCache cache{folder};
  const Digest key = digest("source");
  const std::string code{"ma\0chine code", 13};
};

TEST_F(DiskCacheTest, KeepsEntriesInAPrivateFolder) {
  EXPECT_FALSE(cache.load(key));
  cache.store(key, code);
  EXPECT_EQ(DiskCache(folder).load(key), code);
  EXPECT_FALSE(cache.load(digest("another source")));
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(DiskCacheTest, ADamagedOrMisplacedEntryIsAMiss) {
  cache.store(key, code);
  const auto size = static_cast<int>(fs::file_size(entry(key)));
  for (int place = 0; place < size; ++place) {
    std::fstream(entry(key)).seekp(place).put('#');
    EXPECT_FALSE(cache.load(key)) << "changed at " << place;
    cache.store(key, code);
    fs::resize_file(entry(key), place);
    EXPECT_FALSE(cache.load(key)) << "cut at " << place;
    cache.store(key, code);
  }
  fs::rename(entry(key), entry(digest("other")));
  EXPECT_FALSE(cache.load(digest("other")));
}

TEST_F(DiskCacheTest, IgnoresWhatOthersCanWrite) {
  cache.store(key, code);
  for (const fs::path& path : {folder, entry(key)}) {
    for (const fs::perms write : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, write, fs::perm_options::add);
      EXPECT_FALSE(cache.load(key)) << path;
      fs::permissions(path, write, fs::perm_options::remove);
      EXPECT_EQ(cache.load(key), code);
    }
  }
  fs::permissions(folder, fs::perms::all);
  cache.store(digest("other"), code);
  EXPECT_FALSE(fs::exists(entry(digest("other"))));
}

TEST_F(DiskCacheTest, AFolderThatCannotExistIsAMiss) {
  std::ofstream(root.path() / "file") << "text";
  for (const fs::path& path : {root.path() / "file" / "folder", fs::path()}) {
    DiskCache(path).store(key, code);
    EXPECT_FALSE(DiskCache(path).load(key));
  }
}

TEST_F(DiskCacheTest, EvictsOnlyItsOwnEntriesThatLayUnusedLongest) {
  constexpr int entries_that_fit = 128;
  const DiskCache small(folder, entries_that_fit * 4096);
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  small.store(key, code);
  const fs::path bystander = folder / "notes.kernel";
  std::ofstream(bystander) << "the user's";
  fs::last_write_time(bystander, long_ago);
  for (int i = 1; i <= 600; ++i) {
    small.store(digest(std::to_string(i)), code);
    fs::last_write_time(entry(digest(std::to_string(i))), long_ago + std::chrono::seconds(i));
    if (i == 1) fs::last_write_time(entry(key), long_ago);
    ASSERT_EQ(small.load(key), code) << i;
    ASSERT_LE(std::distance(fs::directory_iterator(folder), {}), entries_that_fit * 9 / 8);
  }
  EXPECT_FALSE(small.load(digest("300")));
  EXPECT_TRUE(small.load(digest("550")));
  EXPECT_TRUE(fs::exists(bystander));
}

TEST(CacheDirectory, FollowsTheEnvironment) {
  const test::ScopedVariable home("HOME", "/home/ada");
  const test::ScopedVariable no_caches("XDG_CACHE_HOME", "");
  const test::ScopedVariable not_chosen("TILERY_CACHE_DIR", "");
  EXPECT_EQ(cache_directory(), "/home/ada/.cache/tilery");
  const test::ScopedVariable caches("XDG_CACHE_HOME", "/caches");
  EXPECT_EQ(cache_directory(), "/caches/tilery");
  const test::ScopedVariable chosen("TILERY_CACHE_DIR", "/chosen");
  EXPECT_EQ(cache_directory(), "/chosen");
}

}  // namespace
}  // namespace tilery::runtime
