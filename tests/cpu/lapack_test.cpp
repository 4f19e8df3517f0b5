#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "kernels/linalg/factorizer.h"

namespace tilery::linalg {
namespace {

TEST(Lapack, FactorsAMatrixSoWideThatItsWorkspaceQueryWraps) {
  constexpr int columns = 1 << 26;
  // Pages of zeros that are only read take no memory.
  const std::unique_ptr<float[], void (*)(void*)> a(
      static_cast<float*>(std::calloc(2 * columns, sizeof(float))), std::free);
  ASSERT_NE(a.get(), nullptr);
  a[0] = 3;
  a[1] = 4;
  std::array<float, 2> taus{};
  make_cpu_factorizer(float32, 1)->geqrf({a.get(), 1, 2, columns}, taus.data());
  EXPECT_FLOAT_EQ(a[0], -5);
}

}  // namespace
}  // namespace tilery::linalg
