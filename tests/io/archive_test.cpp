#include <gtest/gtest.h>

#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

TEST(HugeArchive, KeepsAMemberPastFourGigabytes) {
  const test::TemporaryFolder folder;
  const std::string path = folder.path() / "x.npz";
  const Tensor counts = arange((std::int64_t{1} << 29) + 3);
  save_archive(path, {{"large", counts + 0}, {"after", asarray({7})}});
  EXPECT_TRUE(all(equal(load_member(path, "large"), counts)).item<bool>());
  EXPECT_EQ(load_member(path, "after").item<int>(), 7);
}

}  // namespace
}  // namespace tilery
