#include "runtime/kernel_cache.h"

#include <gtest/gtest.h>

#include "support/process.h"
#include "tilery/evaluation.h"

namespace tilery::runtime {
namespace {

class KernelCacheTest : public testing::Test {
 protected:
  static KernelCache::Toolchain toolchain(const std::string& name) {
    return {
        .identity = name,
        .compile = [name](const std::string& source) { return name + ":" + source; },
        .load = [](const std::string& binary) { return std::make_shared<std::string>(binary); }};
  }

  static std::string binary(const KernelCache::Kernel& kernel) {
    return *static_cast<const std::string*>(kernel.get());
  }

  std::int64_t compiles() const { return stats().compiles - before.compiles; }
  std::int64_t disk_hits() const { return stats().disk_hits - before.disk_hits; }

  const test::TemporaryFolder folder;
  const test::ScopedVariable variable{"TILERY_CACHE_DIR", folder.path()};
  const Stats before = stats();
};

TEST_F(KernelCacheTest, LooksInMemoryThenOnDiskThenCompiles) {
  KernelCache cache(toolchain("x"));
  const auto kernel = cache.get("a");
  EXPECT_EQ(cache.get("a"), kernel);
  EXPECT_EQ(binary(KernelCache(toolchain("x")).get("a")), "x:a");
  EXPECT_EQ(compiles(), 1);
  EXPECT_EQ(disk_hits(), 1);
}

TEST_F(KernelCacheTest, ToolchainsShareNoEntries) {
  EXPECT_EQ(binary(KernelCache(toolchain("x")).get("ya")), "x:ya");
  EXPECT_EQ(binary(KernelCache(toolchain("y")).get("ya")), "y:ya");
  EXPECT_EQ(binary(KernelCache(toolchain("xy")).get("a")), "xy:a");
}

TEST_F(KernelCacheTest, DropsWhatWasAskedForLongestAgo) {
  KernelCache cache(toolchain("x"), 2);
  const std::weak_ptr a = cache.get("a");
  const std::weak_ptr b = cache.get("b");
  cache.get("a");
  cache.get("c");
  EXPECT_FALSE(a.expired());
  EXPECT_TRUE(b.expired());
}

}  // namespace
}  // namespace tilery::runtime
