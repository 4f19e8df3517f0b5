#include <gtest/gtest.h>

#include "cli/run.h"

namespace tilery::test {
namespace {

TEST(CliPacked, CallsEachKindOfFunction) {
  expect_values({{"packed.vaddus4(0xf001, 0x2001)", "65282"},
                 {"vabs4(0xff)", "1"},
                 {"packed.dp4a_s(w, w, -1)[1]", "3"},
                 {"packed.vibmax_s32(w, 0)[1][0]", "False"},
                 {"packed.saturating_add(astype(w, int8), 127)[1]", "127"},
                 {"packed.absolute_difference(astype(w, int8), 127)[0]", "128"},
                 {"packed.size", "2"}},
                "w = asarray([-1, 2], dtype=int32); packed = w");
}

TEST(CliPacked, NamesWhatIsWrong) {
  expect_errors({{"packed.sin(1)", "a function of packed"},
                 {"packed.vadd4([1], 2)", "vadd4: needs uint32 or int32 tensors, not int64"}});
}

}  // namespace
}  // namespace tilery::test
