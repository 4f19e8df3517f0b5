#include "heev_kernel.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <functional>
#include <utility>

#include "gpu.h"

namespace tilery::bench {
namespace {

constexpr const char* kernel_source = R"(
extern "C" __device__ void heev(Entry* a, Real* values, Entry* work, int* info);

constexpr int area = n * n;

struct Shared {
  alignas(16) Entry a[batch * stride];
  alignas(16) Entry work[by_thread ? 1 : work_size];
  alignas(16) Real values[batch * n];
  int info[batch];
};
static_assert(sizeof(Shared) <= shared_bytes);

__device__ unsigned place(unsigned i) { return i / area * stride + i % area / n * leading + i % n; }

__device__ void solve_in_registers(Entry* shared_a, Real* shared_values) {
  Entry a[area], work[work_size];
  Real values[n];
  int info;
  #pragma unroll
  for (int i = 0; i < area; ++i) a[i] = shared_a[i];
  heev(a, values, work, &info);
  #pragma unroll
  for (int i = 0; i < n; ++i) shared_values[i] = values[i];
  #pragma unroll
  for (int i = 0; wants_vectors && i < area; ++i) shared_a[i] = a[i];
}

extern "C" __global__ void __launch_bounds__(threads)
solve(const Entry* __restrict__ input, Real* values, Entry* vectors, long long count) {
  extern __shared__ Shared memory[];
  Shared& shared = *memory;
  const long long first = (long long)blockIdx.x * batch;
  const unsigned present = min(count - first, (long long)batch);

  // The last block fills up with copies of its first matrix.
  #pragma unroll 8
  for (unsigned i = threadIdx.x; i < batch * area; i += threads)
    shared.a[place(i)] = input[first * area + (i < present * area ? i : i % area)];
  __syncthreads();
  if constexpr (by_thread) {
    solve_in_registers(shared.a + threadIdx.x * stride, shared.values + threadIdx.x * n);
  } else {
    heev(shared.a, shared.values, shared.work, shared.info);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < present * n; i += threads)
    values[first * n + i] = shared.values[i];
  for (unsigned i = threadIdx.x; wants_vectors && i < present * area; i += threads)
    vectors[first * area + i] = shared.a[place(i)];
}
)";

void* nvrtc_library() {
  static void* const library = open_cuda_library("libnvrtc.so.13");
  return library;
}

void* mathdx_library() {
  // It asks for NVRTC by bare name, which need not be on the library path.
  static void* const library = nvrtc_library() ? open_cuda_library("libmathdx.so.0") : nullptr;
  return library;
}

template <class... Arguments>
void cusolverdx(const std::string& name, Arguments... arguments) {
  call_in(mathdx_library(), ("cusolverdx" + name).c_str(), arguments...);
}

// cusolverdxOperatorType
constexpr int size_operator = 0;
constexpr int type_operator = 1;
constexpr int precision_operator = 2;
constexpr int sm_operator = 3;
constexpr int execution_operator = 4;
constexpr int api_operator = 6;
constexpr int function_operator = 7;
constexpr int fill_mode_operator = 9;
constexpr int leading_dimension_operator = 13;
constexpr int batches_operator = 14;
constexpr int job_operator = 15;
// cusolverdxTraitType
constexpr int block_dim_trait = 3;
constexpr int suggested_batches_trait = 6;
constexpr int workspace_size_trait = 12;

/// cuSolverDx's description of `heev` on column-major matrices. Reading from it freezes it.
class Descriptor {
 public:
  Descriptor(const Matrices& kind, bool by_thread, std::int64_t leading, int architecture) {
    cusolverdx("CreateDescriptor", &handle_);
    cusolverdx("SetOptionStr", handle_, 0, "heev");  // the symbol's name
    set(function_operator, 19);                      // heev
    set(api_operator, 0);                            // the leading dimension is fixed
    set(fill_mode_operator, 1);                      // lower
    set(type_operator, kind.is_complex() ? 1 : 0);
    set(precision_operator, kind.is_single() ? 5 : 6);
    set(job_operator, kind.wants_vectors ? 3 : 0);
    set(execution_operator, by_thread ? 0 : 1);
    set(sm_operator, std::int64_t{10} * architecture);
    set_list(size_operator, {kind.n});
    set_list(leading_dimension_operator, {leading});
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { cusolverdx("DestroyDescriptor", handle_); }

  void set(int what, std::int64_t value) const {
    cusolverdx("SetOperatorInt64", handle_, what, value);
  }
  void set_list(int what, std::initializer_list<std::int64_t> values) const {
    cusolverdx("SetOperatorInt64s", handle_, what, values.size(), values.begin());
  }

  unsigned get(int trait) const {
    std::int64_t value = 0;
    cusolverdx("GetTraitInt64", handle_, trait, &value);
    return static_cast<unsigned>(value);
  }

  /// What cuSolverDx suggests is its default.
  unsigned threads() const {
    std::array<std::int64_t, 3> sides{};
    cusolverdx("GetTraitInt64s", handle_, block_dim_trait, sides.size(), sides.data());
    return static_cast<unsigned>(sides[0] * sides[1] * sides[2]);
  }

  /// `part` is "LTOIR", or "UniversalFATBIN" for the routines that it calls.
  std::string code(const std::string& part) const {
    std::size_t size = 0;
    cusolverdx("Get" + part + "Size", handle_, &size);
    std::string bytes(size, '\0');
    cusolverdx("Get" + part, handle_, size, bytes.data());
    return bytes;
  }

 private:
  std::int64_t handle_ = 0;
};

std::string compile_to_lto(const std::string& source, int architecture) {
  void* const nvrtc = nvrtc_library();
  const auto target = fmt::format("-arch=sm_{}", architecture);
  const std::array options{target.c_str(), "-dlto", "-rdc=true"};
  void* program = nullptr;
  call_in(nvrtc, "nvrtcCreateProgram", &program, source.c_str(), "heev.cu", 0, nullptr, nullptr);
  call_in(nvrtc, "nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  call_in(nvrtc, "nvrtcGetLTOIRSize", program, &size);
  std::string code(size, '\0');
  call_in(nvrtc, "nvrtcGetLTOIR", program, code.data());
  call_in(nvrtc, "nvrtcDestroyProgram", &program);
  return code;
}

std::string link_to_cubin(std::initializer_list<std::string> parts, int architecture) {
  static void* const linker = open_cuda_library("libnvJitLink.so.13");
  constexpr int any_input = 10;  // NVJITLINK_INPUT_ANY
  const auto target = fmt::format("-arch=sm_{}", architecture);
  const std::array options{target.c_str(), "-lto"};
  void* link = nullptr;
  call_in(linker, "nvJitLinkCreate", &link, static_cast<unsigned>(options.size()), options.data());
  for (const std::string& part : parts)
    call_in(linker, "nvJitLinkAddData", link, any_input, part.data(), part.size(), "heev");
  call_in(linker, "nvJitLinkComplete", link);
  std::size_t size = 0;
  call_in(linker, "nvJitLinkGetLinkedCubinSize", link, &size);
  std::string cubin(size, '\0');
  call_in(linker, "nvJitLinkGetLinkedCubin", link, cubin.data());
  call_in(linker, "nvJitLinkDestroy", &link);
  return cubin;
}

/// Linking takes seconds, so its results stay in the folder that HEEV_CACHE_DIR names.
std::string cached(const std::string& name, const std::function<std::string()>& make) {
  const char* folder = std::getenv("HEEV_CACHE_DIR");
  if (folder == nullptr) return make();
  const auto path = std::filesystem::path(folder) / name;
  if (std::ifstream file{path}) return {std::istreambuf_iterator(file), {}};
  std::string bytes = make();
  std::filesystem::create_directories(folder);
  const auto draft = path.string() + ".part";
  if (std::ofstream(draft) << bytes << std::flush) std::filesystem::rename(draft, path);
  return bytes;
}

}  // namespace

std::optional<std::string> cusolverdx_version() {
  if (mathdx_library() == nullptr) return {};
  int major = 0;
  int minor = 0;
  int patch = 0;
  cusolverdx("GetVersion", &major, &minor, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

HeevKernel build_heev(const Matrices& kind, HeevLayout layout, int architecture,
                      int max_shared_bytes) {
  const bool by_thread = layout == HeevLayout::thread;
  const int n = kind.n;
  const int leading = layout == HeevLayout::padded_block ? n | 1 : n;
  // From one matrix to the next in shared memory.
  const int stride = by_thread ? (n * n) | 1 : n * leading;
  const Descriptor heev(kind, by_thread, leading, architecture);

  HeevKernel kernel;
  if (by_thread) {
    kernel.threads = kernel.matrices_per_block = n <= 8 ? 64 : 32;
  } else {
    kernel.matrices_per_block =
        Descriptor(kind, false, leading, architecture).get(suggested_batches_trait);
    heev.set(batches_operator, kernel.matrices_per_block);
    kernel.threads = heev.threads();
  }
  const unsigned work_size = std::max(heev.get(workspace_size_trait), 1U);
  constexpr std::size_t padding = 64;
  const std::size_t entry = itemsize(kind.dtype);
  const std::size_t bytes =
      kernel.matrices_per_block * (stride * entry + kind.value_bytes() + sizeof(int)) +
      (by_thread ? 0 : work_size * entry) + padding;
  if (std::cmp_greater(bytes, max_shared_bytes))
    throw std::runtime_error(fmt::format("it needs {} KiB of shared memory", bytes >> 10));
  kernel.shared_bytes = static_cast<unsigned>(bytes);

  const std::string source = fmt::format(
      "using Real = {0};\nusing Entry = {0}{1};\n"
      "constexpr bool by_thread = {2}, wants_vectors = {3};\n"
      "constexpr int n = {4}, leading = {5}, stride = {6}, work_size = {7};\n"
      "constexpr int threads = {8}, batch = {9}, shared_bytes = {10};\n{11}",
      kind.is_single() ? "float" : "double", kind.is_complex() ? "2" : "", by_thread,
      kind.wants_vectors, n, leading, stride, work_size, kernel.threads, kernel.matrices_per_block,
      bytes, kernel_source);
  const auto hash = std::hash<std::string>()(source + cusolverdx_version().value_or(""));
  kernel.cubin = cached(fmt::format("sm_{}-{:x}.cubin", architecture, hash), [&] {
    return link_to_cubin(
        {compile_to_lto(source, architecture), heev.code("LTOIR"), heev.code("UniversalFATBIN")},
        architecture);
  });
  return kernel;
}

}  // namespace tilery::bench
