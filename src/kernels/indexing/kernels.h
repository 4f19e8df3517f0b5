#pragma once

#include <cstdint>
#include <string>

#include "kernels/indexing/jobs.cuh"
#include "tilery/dtype.h"

// Compaction, expansion and scatter on either device. No size is 0. No mask and no place, even one
// that has changed since it was counted or checked, can take a kernel outside its buffers.
namespace tilery::indexing {

/// Which kernel a scatter needs.
struct ScatterForm {
  Combine combine;
  /// Of target and values. It is not complex, and has 4 or 8 bytes unless it is assigned.
  DType dtype;
  /// No two entries have one place.
  bool is_distinct = false;
};

/// Of `Scatter::keys`.
constexpr DType key_dtype(long long extent) { return extent <= UINT32_MAX ? uint32 : uint64; }

/// Row-major lines of `count` elements, each repeated up to its end in a line of `total`.
struct Expansion {
  const void* source;
  void* repeated;
  const long long* ends;
  long long lines;
  long long count;
  long long total;
};

using Expand = void(const Expansion& job, DType dtype);

// As in `kernels::Library`.
void count_on_cpu(const Compaction& job);
void count_on_gpu(int index, const Compaction& job);
void compact_on_cpu(const Compaction& job, DType dtype);
void compact_on_gpu(int index, const Compaction& job, DType dtype);
void scatter_on_cpu(const Scatter& job, ScatterForm form);
bool sorts_on_gpu(const Scatter& job, ScatterForm form);
void scatter_on_gpu(int index, const Scatter& job, ScatterForm form);
void expand_on_cpu(const Expansion& job, DType dtype);

/// A kernel that calls this function of the .cuh files here with its one parameter.
std::string gpu_source(const std::string& parameter, const std::string& function);

}  // namespace tilery::indexing
