// What a program without Tilery would do: call LAPACK on one matrix after another.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

extern "C" {
// Fortran passes the lengths of its strings last.
void ssyev_(const char* job, const char* triangle, const int* n, float* a, const int* lda,
            float* values, float* work, const int* work_size, int* info, std::size_t, std::size_t);
void openblas_set_num_threads(int);
}

namespace example {

/// Decomposes 3×3 matrices. `values` and `vectors` already have their sizes.
inline void lapack_loop(const std::vector<float>& matrices, std::vector<float>& values,
                        std::vector<float>& vectors, int thread_count) {
  openblas_set_num_threads(1);
  const std::int64_t count = std::ssize(matrices) / 9;
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([&, thread] {
      constexpr int n = 3;
      constexpr int work_size = 128;
      float work[work_size];
      int info = 0;
      for (auto i = count * thread / thread_count; i < count * (thread + 1) / thread_count; ++i) {
        std::copy_n(&matrices[9 * i], 9, &vectors[9 * i]);
        ssyev_("V", "L", &n, &vectors[9 * i], &n, &values[3 * i], work, &work_size, &info, 1, 1);
      }
    });
  }
}

}  // namespace example
