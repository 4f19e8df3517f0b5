#include "cpu/jit.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <thread>
#include <vector>

#include "support/errors.h"
#include "support/process.h"

namespace tilery::cpu {
namespace {

using scalar::Primitive;

std::string returning(int number) {
  return fmt::format("define i32 @kernel() {{ ret i32 {} }}", number);
}

int call(const std::shared_ptr<const void>& kernel) {
  return reinterpret_cast<int (*)()>(const_cast<void*>(kernel.get()))();
}

/// Runs `body`, which makes %y of %x, on one vector of the host's width. @f is `callee`.
std::vector<float> on_vector(const std::string& body, std::vector<float> x,
                             const std::string& callee = "unused") {
  x.resize(host().vector_bytes / 4, x.back());
  std::string text = fmt::format(
      "declare <N x float> @{0}(<N x float>)\n"
      "define void @kernel(ptr %p) {{\n %x = load <N x float>, ptr %p, align 4\n {1}\n"
      " store <N x float> %y, ptr %p, align 4\n ret void\n}}",
      callee, body);
  for (std::size_t at = 0; (at = text.find('N', at)) != std::string::npos;) {
    text.replace(at, 1, std::to_string(x.size()));
  }
  reinterpret_cast<void (*)(float*)>(const_cast<void*>(load_kernel(text).get()))(x.data());
  return x;
}

std::vector<float> through(const std::string& callee, std::vector<float> x) {
  return on_vector("%y = call <N x float> @" + callee + "(<N x float> %x)", std::move(x), callee);
}

TEST(Jit, KernelsOfOneNameLiveSideBySide) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([] {
      std::vector<std::shared_ptr<const void>> kernels;
      for (int i = 0; i < 6; ++i) kernels.push_back(load_kernel(returning(i)));
      for (int i = 0; i < 6; ++i) EXPECT_EQ(call(kernels[i]), i);
    });
  }
}

TEST(Jit, ReportsBadModulesAndGoesOn) {
  EXPECT_REFUSED(Error, load_kernel("define nonsense"), "parse", "expected type");
  EXPECT_REFUSED(Error, load_kernel("define i32 @kernel() { %a = add i32 %a, 1\n ret i32 %a }"),
                 "verify", "own value");
  EXPECT_REFUSED(Error, load_kernel("define void @other() { ret void }"), "link", "kernel");
  EXPECT_REFUSED(Error,
                 load_kernel("declare void @absent()\n"
                             "define void @kernel() { call void @absent()\n ret void }"),
                 "link", "absent");
  EXPECT_EQ(call(load_kernel(returning(77))), 77);
}

TEST(Jit, DoesNotContractAMultiplicationAndAnAddition) {
  const float x = 1 + 0x1p-23F;
  const auto y = on_vector("%s = fmul <N x float> %x, %x\n %y = fsub <N x float> %s, %x", {x});
  EXPECT_EQ(y[0], 0x1p-23F);
  EXPECT_NE(y[0], std::fma(x, x, -x));
}

void expect_math_to_link() {
  const std::string sine = vector_math_symbol(Primitive::sin, scalar::Type::f32);
  for (const float x : {0.5F, 3.1415927F, 100.0F}) {
    const float alone = through(sine, {x})[0];
    EXPECT_FLOAT_EQ(alone, std::sin(x));
    EXPECT_EQ(through(sine, {x, 1e30F})[0], alone);
  }
  EXPECT_EQ(through("llvm.floor.vNf32", {-1.5F})[0], -2);
  EXPECT_EQ(through("llvm.rint.vNf32", {2.5F})[0], 2);
  EXPECT_EQ(on_vector("%h = fptrunc <N x float> %x to <N x half>\n"
                      "%y = fpext <N x half> %h to <N x float>",
                      {2049})[0],
            2048);
}

TEST(Jit, CallsMathFunctionsAtEachVectorWidth) {
  expect_math_to_link();
  if (test::is_rerun()) {
    EXPECT_LE(host().vector_bytes, std::atoi(std::getenv("TILERY_VECTOR_BYTES")));
    return;
  }
  for (const char* bytes : {"16", "32"}) {
    const test::ScopedVariable variable("TILERY_VECTOR_BYTES", bytes);
    EXPECT_TRUE(test::succeeds(test::start_rerun())) << bytes;
  }
}

TEST(Jit, EveryLibraryCallHasAnAddress) {
  const std::vector<RuntimeSymbol> symbols = runtime_symbols();
  for (int i = static_cast<int>(Primitive::exp); i <= static_cast<int>(Primitive::fmod); ++i) {
    for (const scalar::Type type : {scalar::Type::f32, scalar::Type::f64}) {
      const std::string symbol = vector_math_symbol(static_cast<Primitive>(i), type);
      EXPECT_EQ(std::ranges::count(symbols, symbol, &RuntimeSymbol::name), 1) << symbol;
    }
  }
}

}  // namespace
}  // namespace tilery::cpu
