#include "lapack.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <complex>
#include <cstdlib>
#include <stdexcept>
#include <vector>

extern "C" {
const char* openblas_get_config();
const char* openblas_get_corename();
}

namespace tilery::bench {
namespace {

void call_driver(void* driver, bool divide_and_conquer, const Matrices& matrices, void* values,
                 void* vectors) {
  const int n = matrices.n;
  // The documented least, and room for the blocked reduction.
  const int size = 2 * n * n + 134 * n + 4200;
  const int integer_count = 5 * n + 3;
  thread_local std::vector<std::complex<double>> work;
  thread_local std::vector<double> reals;
  thread_local std::vector<int> integers;
  work.resize(size);
  reals.resize(size);
  integers.resize(integer_count);

  const auto call_on_each = [&]<class... More>(More... more_work) {
    // Fortran passes the lengths of its strings last.
    using Driver = void(const char* job, const char* triangle, const int* n, void* a,
                        const int* lda, void* values, void* work, const int* work_size, More...,
                        int* info, std::size_t, std::size_t);
    for (std::int64_t i = 0; i < matrices.count; ++i) {
      int info = 0;
      reinterpret_cast<Driver*>(driver)(
          matrices.wants_vectors ? "V" : "N", "L", &n,
          static_cast<std::byte*>(vectors) + i * matrices.matrix_bytes(), &n,
          static_cast<std::byte*>(values) + i * matrices.value_bytes(), work.data(), &size,
          more_work..., &info, 1, 1);
    }
  };
  if (divide_and_conquer && matrices.is_complex()) {
    call_on_each(reals.data(), &size, integers.data(), &integer_count);
  } else if (divide_and_conquer) {
    call_on_each(integers.data(), &integer_count);
  } else if (matrices.is_complex()) {
    call_on_each(reals.data());
  } else {
    call_on_each();
  }
}

}  // namespace

Lapack::Lapack(const std::string& path, const std::string& set_threads)
    : library_(dlopen(path.c_str(), RTLD_LAZY)) {
  if (library_ == nullptr) throw std::runtime_error(dlerror());
  set_threads_ = reinterpret_cast<void (*)(int)>(find(set_threads));
}

void* Lapack::find(const std::string& name) const {
  void* const address = dlsym(library_, name.c_str());
  if (address == nullptr) throw std::runtime_error(dlerror());
  return address;
}

const Lapack& Lapack::openblas() {
  static const Lapack loaded = [] {
    const std::string_view config = openblas_get_config();
    const std::string_view core = openblas_get_corename();
    if (core == "Prescott") {
      fmt::print(
          stderr,
          "OpenBLAS does not know this processor: set OPENBLAS_CORETYPE to Haswell or SkylakeX\n");
    }
    Lapack lapack("libopenblas.so.0", "openblas_set_num_threads");
    lapack.description_ = fmt::format(
        "{} ({} kernels)", config.substr(0, config.find(' ', config.find(' ') + 1)), core);
    return lapack;
  }();
  return loaded;
}

Lapack Lapack::mkl(const std::string& path) {
  Lapack lapack(path, "MKL_Set_Num_Threads_Local");
  std::array<char, 256> text{};
  reinterpret_cast<void (*)(char*, int)>(lapack.find("MKL_Get_Version_String"))(text.data(),
                                                                                text.size() - 1);
  std::string_view version = text.data();
  version.remove_prefix(version.find_first_of("0123456789"));
  lapack.description_ = fmt::format("MKL {}", version.substr(0, version.find_first_of(" -")));
  return lapack;
}

Loop Lapack::loop(const Matrices& kind, bool divide_and_conquer, int threads) const {
  const std::string routine = kind.is_complex() ? (kind.is_single() ? "cheev" : "zheev")
                                                : (kind.is_single() ? "ssyev" : "dsyev");
  void* const driver = find(routine + (divide_and_conquer ? "d_" : "_"));
  return [=, this](const Matrices& matrices, void* values, void* vectors) {
    set_threads_(threads);
    call_driver(driver, divide_and_conquer, matrices, values, vectors);
  };
}

}  // namespace tilery::bench
