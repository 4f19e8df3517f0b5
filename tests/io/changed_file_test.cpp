#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "support/devices.h"
#include "support/errors.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

class ChangedFile : public test::OnDevice {
 protected:
  static constexpr std::int64_t count = 1 << 22;

  Tensor ones_on_disk() const {
    save(path_, ones({count}, {int32}));
    return load(path_, {.mmap = true});
  }

  void cut() const { std::filesystem::resize_file(path_, 200); }

  test::TemporaryFolder folder_;
  const std::string path_ = folder_.path() / "x.npy";
};
TILERY_ON_EACH_DEVICE(ChangedFile);

TEST_P(ChangedFile, CutWhileItIsReadIsAnErrorAndNoSignal) {
  const std::function<std::int64_t(const Tensor&)> readers[] = {
      [&](const Tensor& x) { return sum(x.to(device())).item<std::int64_t>(); },
      [&](const Tensor& x) {
        const Streaming scope({.memory_limit = 12 << 20, .device = device()});
        return sum(x).item<std::int64_t>();
      },
      [](const Tensor& x) { return x.to_vector<int>().back() * count; },
  };
  for (const auto& read : readers) {
    const Tensor x = ones_on_disk();
    ASSERT_EQ(read(x), count);
    const std::jthread cutter([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      cut();
    });
    EXPECT_REFUSED(FileError, while (true) ASSERT_EQ(read(x), count), "x.npy", "was changed");
  }
}

TEST_P(ChangedFile, StopsAStreamedSaveAndLeavesTheEarlierOutput) {
  const Tensor x = ones_on_disk();
  const std::string output = folder_.path() / "y.npy";
  save(output, asarray({7}));
  const auto cut_halfway = [&](double done) {
    if (done > 0.5) cut();
  };
  const Streaming scope({.memory_limit = 1 << 20, .device = device(), .progress = cut_halfway});
  EXPECT_REFUSED(FileError, save(output, x + 1), "was changed");
  EXPECT_EQ(load(output).item<int>(), 7);
}

TEST_P(ChangedFile, APointerToItsDataOutlastsIt) {
  const Tensor x = ones_on_disk();
  const auto* data = static_cast<const int*>(x.data());
  cut();
  EXPECT_EQ(data[count - 1], 1);
  EXPECT_EQ(sum(x.to(device())).item<std::int64_t>(), count);
}

TEST_P(ChangedFile, TheProgramKeepsItsOwnHandlerOfBusErrors) {
  const Tensor x = ones_on_disk();
  const auto own = [](int) { std::abort(); };
  const auto before = std::signal(SIGBUS, own);
  EXPECT_EQ(sum(x.to(device())).item<std::int64_t>(), count);
  EXPECT_EQ(std::signal(SIGBUS, before), +own);
}

}  // namespace
}  // namespace tilery
