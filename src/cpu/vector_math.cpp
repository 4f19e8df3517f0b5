#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/fail.h"
#include "cpu/jit.h"

// Each library call, with the error bound in SLEEF's name for it: u10 is 1.0 ULP, fmod is exact.
// clang-format off
#define TILERY_LIBRARY_CALLS(X)                                                           \
  X(exp, u10) X(exp2, u10) X(expm1, u10) X(log, u10) X(log2, u10) X(log10, u10)           \
  X(log1p, u10) X(pow, u10) X(sin, u10) X(cos, u10) X(tan, u10) X(asin, u10) X(acos, u10) \
  X(atan, u10) X(atan2, u10) X(sinh, u10) X(cosh, u10) X(tanh, u10) X(asinh, u10)         \
  X(acosh, u10) X(atanh, u10) X(erf, u10) X(hypot, u05) X(fmod, )

// Float and double for each width, from 16 bytes up. The plain variants pick an algorithm by
// looking at all lanes; these do not.
#ifdef __aarch64__
#define TILERY_VARIANTS(X, f, bound) \
  X(Sleef_finz_##f##f4_##bound##advsimd) X(Sleef_finz_##f##d2_##bound##advsimd)
#else
#define TILERY_VARIANTS(X, f, bound)                                      \
  X(Sleef_cinz_##f##f4_##bound##sse2) X(Sleef_cinz_##f##d2_##bound##sse2) \
  X(Sleef_finz_##f##f8_##bound##avx2) X(Sleef_finz_##f##d4_##bound##avx2) \
  X(Sleef_finz_##f##f16_##bound##avx512f) X(Sleef_finz_##f##d8_##bound##avx512f)
#endif
// clang-format on

// sleef.h declares only the widths that this file is compiled for, and addresses need no types.
#define TILERY_DECLARE(symbol) extern "C" void symbol();
#define TILERY_DECLARE_VARIANTS(f, bound) TILERY_VARIANTS(TILERY_DECLARE, f, bound)
TILERY_LIBRARY_CALLS(TILERY_DECLARE_VARIANTS)

namespace tilery::cpu {
namespace {

struct Variant {
  const char* name;
  void (*function)();
};

struct LibraryCall {
  scalar::Primitive primitive;
  std::array<Variant, 6> variants;
};

#define TILERY_VARIANT(symbol) {#symbol, symbol},
#define TILERY_CALL(f, bound) {scalar::Primitive::f, {{TILERY_VARIANTS(TILERY_VARIANT, f, bound)}}},
constexpr LibraryCall library_calls[] = {TILERY_LIBRARY_CALLS(TILERY_CALL)};

const Variant& host_variant(const LibraryCall& call, scalar::Type type) {
  const int width = host().vector_bytes / 32;
  return call.variants[2 * width + (type == scalar::Type::f64 ? 1 : 0)];
}

template <class Signature>
RuntimeSymbol symbol(const char* name, Signature* function) {
  return {.name = name, .address = reinterpret_cast<void*>(function)};
}

template <class To, class From>
To cast_to(From value) {
  return static_cast<To>(value);
}

}  // namespace

std::string vector_math_symbol(scalar::Primitive primitive, scalar::Type type) {
  const auto* call = std::ranges::find(library_calls, primitive, &LibraryCall::primitive);
  if (call == std::end(library_calls) || !scalar::is_float(type)) {
    fail<Error>("no vector function computes {} of {}", name(primitive), name(type));
  }
  return host_variant(*call, type).name;
}

std::vector<RuntimeSymbol> runtime_symbols() {
  // LLVM calls these where the processor lacks SSE4.1, FMA or F16C, and for some scalars.
  std::vector<RuntimeSymbol> symbols{
      symbol("memcpy", std::memcpy),
      symbol("memmove", std::memmove),
      symbol("memset", std::memset),
      symbol<double(double, double, double)>("fma", std::fma),
      symbol<double(double, double)>("fmin", std::fmin),
      symbol<double(double, double)>("fmax", std::fmax),
      symbol<double(double)>("floor", std::floor),
      symbol<double(double)>("ceil", std::ceil),
      symbol<double(double)>("trunc", std::trunc),
      symbol<double(double)>("rint", std::rint),
      symbol<double(double)>("roundeven", roundeven),
      symbol("fmaf", fmaf),
      symbol("fminf", fminf),
      symbol("fmaxf", fmaxf),
      symbol("floorf", floorf),
      symbol("ceilf", ceilf),
      symbol("truncf", truncf),
      symbol("rintf", rintf),
      symbol("roundevenf", roundevenf),
#ifdef __x86_64__
      symbol("__extendhfsf2", cast_to<float, _Float16>),
      symbol("__truncsfhf2", cast_to<_Float16, float>),
      symbol("__truncdfhf2", cast_to<_Float16, double>),
#endif
  };
  for (const LibraryCall& call : library_calls) {
    for (const scalar::Type type : {scalar::Type::f32, scalar::Type::f64}) {
      const Variant& variant = host_variant(call, type);
      symbols.push_back(symbol(variant.name, variant.function));
    }
  }
  return symbols;
}

}  // namespace tilery::cpu
