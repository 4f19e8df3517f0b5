// Times the collectives beside CUB's block primitives. Each block takes one segment of an array.
// CUB gets its best algorithm for each row, and is spared partial tiles and unaligned segments.
#include <tilery/kernel/collectives.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <initializer_list>
#include <vector>

namespace {

namespace tk = tilery::kernel;

constexpr int elements = 1 << 26;
/// In tiles of 64 bytes a thread.
constexpr int tiles_in_segment = 4;

template <class T, int Threads>
constexpr int segment = tiles_in_segment * Threads * 64 / sizeof(T);

/// The last two take one value a thread at a time, and write a result for each.
enum class Task { joint_reduce, joint_inclusive, joint_exclusive, reduce, inclusive };

template <class T, int Threads, Task What>
__global__ __launch_bounds__(Threads) void ours(const T* in, T* out, int length) {
  const tk::WorkGroupOf<Threads> group;
  const T* const first = in + blockIdx.x * length;
  T* const result = out + blockIdx.x * length;
  if constexpr (What == Task::joint_reduce) {
    const T sum = tk::joint_reduce(group, first, first + length, tk::Plus{});
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
  } else if constexpr (What == Task::joint_inclusive) {
    tk::joint_inclusive_scan(group, first, first + length, result, tk::Plus{});
  } else if constexpr (What == Task::joint_exclusive) {
    tk::joint_exclusive_scan(group, first, first + length, result, T{0}, tk::Plus{});
  } else {
    for (int start = 0; start < length; start += Threads) {
      const T value = first[start + threadIdx.x];
      result[start + threadIdx.x] = What == Task::reduce
                                        ? tk::reduce_over_group(group, value, tk::Plus{})
                                        : tk::inclusive_scan_over_group(group, value, tk::Plus{});
    }
  }
}

template <class T, int Threads, Task What, cub::BlockReduceAlgorithm Algorithm>
__global__ __launch_bounds__(Threads) void cub_reduce(const T* in, T* out, int length) {
  using Reduce = cub::BlockReduce<T, Threads, Algorithm>;
  __shared__ typename Reduce::TempStorage storage;
  const T* const first = in + blockIdx.x * length;
  if constexpr (What == Task::joint_reduce) {
    // As CUB's DeviceReduce loads: striped vectors of 16 bytes.
    constexpr int width = 16 / sizeof(T);
    struct alignas(16) Vector {
      T at[width];
    };
    T sum = 0;
    for (int start = 0; start < length; start += 4 * width * Threads) {
      Vector vectors[4];
      cub::LoadDirectStriped<Threads>(threadIdx.x, reinterpret_cast<const Vector*>(first + start),
                                      vectors);
      for (const Vector& vector : vectors) {
        for (const T value : vector.at) sum += value;
      }
    }
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
  } else {
    // BlockReduce gives its result to the first thread alone.
    __shared__ T total;
    for (int start = 0; start < length; start += Threads) {
      const T sum = Reduce(storage).Sum(first[start + threadIdx.x]);
      if (threadIdx.x == 0) total = sum;
      __syncthreads();
      out[blockIdx.x * length + start + threadIdx.x] = total;
    }
  }
}

template <class T, int Threads, Task What, cub::BlockScanAlgorithm Algorithm, bool Transposes>
__global__ __launch_bounds__(Threads) void cub_scan(const T* in, T* out, int length) {
  // Transposing 64 bytes for each of 1024 threads would take too much shared memory.
  constexpr int items = What == Task::inclusive ? 1 : (Threads > 512 ? 32 : 64) / sizeof(T);
  using Load =
      cub::BlockLoad<T, Threads, items,
                     Transposes ? cub::BLOCK_LOAD_WARP_TRANSPOSE : cub::BLOCK_LOAD_VECTORIZE>;
  using Store =
      cub::BlockStore<T, Threads, items,
                      Transposes ? cub::BLOCK_STORE_WARP_TRANSPOSE : cub::BLOCK_STORE_VECTORIZE>;
  using Scan = cub::BlockScan<T, Threads, Algorithm>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Store::TempStorage store;
  } moves;
  __shared__ typename Scan::TempStorage storage;
  T running = 0;
  auto carry = [&](T total) {
    const T before = running;
    running += total;
    return before;
  };
  for (int start = 0; start < length; start += items * Threads) {
    const int offset = blockIdx.x * length + start;
    if constexpr (What == Task::inclusive) {
      T value = in[offset + threadIdx.x];
      Scan(storage).InclusiveSum(value, value);
      out[offset + threadIdx.x] = value;
    } else {
      T values[items];
      Load(moves.load).Load(in + offset, values);
      if constexpr (What == Task::joint_inclusive) {
        Scan(storage).InclusiveSum(values, values, carry);
      } else {
        Scan(storage).ExclusiveSum(values, values, carry);
      }
      Store(moves.store).Store(out + offset, values);
    }
    __syncthreads();
  }
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "tilery-bench-kernel: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class T>
using Kernel = void (*)(const T*, T*, int);

template <class T>
class Arrays {
 public:
  /// The values are so small that every sum is exact.
  Arrays() : values_(elements), results_(elements) {
    for (unsigned i = 0; i < elements; ++i) values_[i] = static_cast<T>(i * 2654435761U >> 29);
    check(cudaHostRegister(results_.data(), bytes, cudaHostRegisterDefault));
    check(cudaMalloc(&in_, bytes));
    check(cudaMalloc(&out_, bytes));
    check(cudaMemcpy(in_, values_.data(), bytes, cudaMemcpyHostToDevice));
  }
  ~Arrays() {
    cudaHostUnregister(results_.data());
    cudaFree(in_);
    cudaFree(out_);
  }

  std::vector<T> serial(Task what, int threads, int length) const {
    const int span = what == Task::reduce || what == Task::inclusive ? threads : length;
    std::vector<T> results;
    results.reserve(elements);
    for (int start = 0; start < elements; start += span) {
      T sum = 0;
      for (int i = start; i < start + span; ++i) {
        if (what == Task::joint_exclusive) results.push_back(sum);
        sum += values_[i];
        if (what == Task::joint_inclusive || what == Task::inclusive) results.push_back(sum);
      }
      if (what == Task::joint_reduce) results.push_back(sum);
      if (what == Task::reduce) results.insert(results.end(), span, sum);
    }
    return results;
  }

  /// The median of 21 runs, in microseconds. Exits if the results are not `expected`.
  float time(Kernel<T> kernel, int threads, int length, const std::vector<T>& expected) {
    check(cudaMemset(out_, 0xff, bytes));
    std::vector<cudaEvent_t> events(22);
    for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
    for (const cudaEvent_t event : events) {
      kernel<<<elements / length, threads>>>(in_, out_, length);
      check(cudaGetLastError());
      check(cudaEventRecord(event));
    }
    check(cudaMemcpy(results_.data(), out_, expected.size() * sizeof(T), cudaMemcpyDeviceToHost));
    if (!std::equal(expected.begin(), expected.end(), results_.begin())) {
      std::fputs("tilery-bench-kernel: a kernel's results differ from a serial loop's\n", stderr);
      std::exit(1);
    }
    std::vector<float> times(events.size() - 1);
    for (std::size_t i = 0; i < times.size(); ++i) {
      check(cudaEventElapsedTime(&times[i], events[i], events[i + 1]));
    }
    for (const cudaEvent_t event : events) check(cudaEventDestroy(event));
    std::sort(times.begin(), times.end());
    return 1000 * times[times.size() / 2];
  }

 private:
  static constexpr std::size_t bytes = sizeof(T) * elements;

  std::vector<T> values_;
  std::vector<T> results_;
  T* in_;
  T* out_;
};

template <class T, int Threads, Task What>
std::vector<Kernel<T>> cub_kernels() {
  if constexpr (What == Task::joint_reduce || What == Task::reduce) {
    return {cub_reduce<T, Threads, What, cub::BLOCK_REDUCE_WARP_REDUCTIONS>,
            cub_reduce<T, Threads, What, cub::BLOCK_REDUCE_RAKING>,
            cub_reduce<T, Threads, What, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>};
  } else {
    constexpr bool transposes = What != Task::inclusive;
    return {cub_scan<T, Threads, What, cub::BLOCK_SCAN_WARP_SCANS, transposes>,
            cub_scan<T, Threads, What, cub::BLOCK_SCAN_RAKING, transposes>,
            cub_scan<T, Threads, What, cub::BLOCK_SCAN_RAKING_MEMOIZE, transposes>,
            cub_scan<T, Threads, What, cub::BLOCK_SCAN_WARP_SCANS, false>};
  }
}

template <class T, int Threads, Task What>
void print_row(Arrays<T>& arrays, const char* name, const char* type) {
  constexpr int length = segment<T, Threads>;
  const std::vector<T> expected = arrays.serial(What, Threads, length);
  const float own = arrays.time(ours<T, Threads, What>, Threads, length, expected);
  std::vector<float> peers;
  for (const Kernel<T> kernel : cub_kernels<T, Threads, What>()) {
    peers.push_back(arrays.time(kernel, Threads, length, expected));
  }
  const float best = *std::min_element(peers.begin(), peers.end());
  std::printf("| %-25s | %-6s | %7d | %9.1f | %7.1f | %5.2f |\n", name, type, Threads, own, best,
              own / best);
  std::fflush(stdout);
}

template <class T, int... Threads>
void print_rows(const char* type) {
  Arrays<T> arrays;
  (print_row<T, Threads, Task::joint_reduce>(arrays, "joint_reduce", type), ...);
  (print_row<T, Threads, Task::joint_inclusive>(arrays, "joint_inclusive_scan", type), ...);
  (print_row<T, Threads, Task::joint_exclusive>(arrays, "joint_exclusive_scan", type), ...);
  (print_row<T, Threads, Task::reduce>(arrays, "reduce_over_group", type), ...);
  (print_row<T, Threads, Task::inclusive>(arrays, "inclusive_scan_over_group", type), ...);
}

}  // namespace

int main() {
  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0));
  std::printf("%s, CUB %d.%d, sums of %d elements\n\n", gpu.name, CUB_MAJOR_VERSION,
              CUB_MINOR_VERSION, elements);
  std::puts("| Collective                | Type   | Threads | Tilery us |  CUB us | Ratio |");
  std::puts("|---|---|--:|--:|--:|--:|");
  print_rows<int, 128, 256, 1024>("int");
  print_rows<float, 128, 256, 1024>("float");
  print_rows<double, 128, 256, 1024>("double");
}
