#include <gtest/gtest.h>

#include <cstdlib>
#include <latch>
#include <thread>

#include "support/devices.h"
#include "support/process.h"
#include "tilery/tilery.h"

// Each runs in a process of its own, which must end with status 0.
namespace tilery {
namespace {

class Exit : public test::OnDevice {
 protected:
  static Tensor ones_on(Device device) { return ones({4000}, {.device = device}); }

  static Tensor slow_sums(const Tensor& x) { return sum(sin(expand_dims(x, 1) * x), {1}); }
};
TILERY_ON_EACH_DEVICE(Exit);

TEST_P(Exit, WithWorkQueuedOnBorrowedMemory) {
  if (test::ran_in_new_process()) return;
  static const SharedMemory lent = share(ones_on(device()));
  static std::vector<SharedMemory> results;
  for (int i = 0; i < 8; ++i) {
    const BorrowOptions options{.device = device(), .owner = lent.owner, .stream_ordered = true};
    results.push_back(share(slow_sums(borrow(lent.data, float64, {4000}, options))));
  }
}

TEST_P(Exit, WithOtherThreadsHaltedInCompilersAndLibraries) {
  if (test::is_rerun()) {
    static std::latch have_run(2);
    const auto repeat = [](auto step) {
      std::thread([step] {
        step(1);
        have_run.count_down();
        for (int i = 2;; ++i) step(i);
      }).detach();
    };
    repeat([x = ones_on(device())](int i) {
      Tensor y = x;
      while (i-- > 0) y = sin(y);
      eval(y);
    });
    repeat([a = ones({600, 600}, as(float64))](int) { eval(matmul(a, a)); });
    have_run.wait();
    halt_other_threads();
    std::exit(0);
  }
  const test::TemporaryFolder folder;
  const test::ScopedVariable cold("TILERY_CACHE_DIR", folder.path());
  EXPECT_TRUE(test::succeeds(test::start_rerun()));
}

}  // namespace
}  // namespace tilery
