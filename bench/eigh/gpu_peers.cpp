#include <array>

#include "gpu.h"
#include "heev_kernel.h"
#include "peers.h"

namespace tilery::bench {
namespace {

constexpr int lower_triangle = 0;  // CUBLAS_FILL_MODE_LOWER
constexpr std::size_t max_workspace_bytes = std::size_t{8} << 30;

template <class... Arguments>
void cusolver(const std::string& name, Arguments... arguments) {
  static void* const library = open_cuda_library("libcusolver.so.12");
  call_in(library, name.c_str(), arguments...);
}

/// A handle and default settings: Jacobi then runs to the precision of the type, and sorts.
struct Session {
  void* handle = nullptr;
  void* params = nullptr;
  void* jacobi_params = nullptr;

  Session() {
    cusolver("cusolverDnCreate", &handle);
    cusolver("cusolverDnCreateParams", &params);
    cusolver("cusolverDnCreateSyevjInfo", &jacobi_params);
  }
};

const Session& session() {
  static const Session shared;
  return shared;
}

/// cuSOLVER overwrites its input, so each of the calls in a run gets a copy.
class InPlace : public Solver {
 public:
  explicit InPlace(const Matrices& input) : matrices(input) {}

  void prepare(int calls) final {
    const std::size_t bytes = matrices.count * matrices.matrix_bytes();
    while (std::ssize(copies_) < calls) copies_.push_back(allocate(bytes));
    for (const auto& copy : copies_) driver("cuMemcpyDtoD_v2", copy.get(), matrices.data, bytes);
    driver("cuCtxSynchronize");
  }

  void run(int calls) final {
    for (int i = 0; i < calls; ++i) launch(copies_[i].get());
    driver("cuCtxSynchronize");
  }

  Outputs outputs() const final { return {values.get(), copies_.front().get()}; }

 protected:
  virtual void launch(std::byte* a) = 0;

  Matrices matrices;
  int job = matrices.wants_vectors ? 1 : 0;  // cusolverEigMode_t
  GpuMemory values = allocate(matrices.count * matrices.value_bytes());
  GpuMemory info = allocate(matrices.count * sizeof(int));

 private:
  std::vector<GpuMemory> copies_;
};

class Jacobi final : public InPlace {
 public:
  explicit Jacobi(const Matrices& input) : InPlace(input) {
    cusolver(name_ + "_bufferSize", session().handle, job, lower_triangle, matrices.n,
             matrices.data, matrices.n, values.get(), &work_size_, session().jacobi_params, count_);
    work_ = allocate(static_cast<std::size_t>(work_size_) * itemsize(matrices.dtype));
  }

 private:
  void launch(std::byte* a) override {
    cusolver(name_, session().handle, job, lower_triangle, matrices.n, a, matrices.n, values.get(),
             work_.get(), work_size_, info.get(), session().jacobi_params, count_);
  }

  std::string name_ = fmt::format("cusolverDn{}evjBatched",
                                  matrices.is_complex() ? (matrices.is_single() ? "Che" : "Zhe")
                                                        : (matrices.is_single() ? "Ssy" : "Dsy"));
  int count_ = static_cast<int>(matrices.count);
  int work_size_ = 0;
  GpuMemory work_;
};

/// XsyevBatched, in the largest chunks that it takes and whose workspace is within bounds.
class Generic final : public InPlace {
 public:
  explicit Generic(const Matrices& input) : InPlace(input) {
    while (!chunk_fits()) chunk_ = (chunk_ + 1) / 2;
    device_work_ = allocate(device_bytes_);
    host_work_.resize(host_bytes_);
  }

 private:
  bool chunk_fits() {
    try {
      cusolver("cusolverDnXsyevBatched_bufferSize", session().handle, session().params, job,
               lower_triangle, n_, type_, matrices.data, n_, real_type_, values.get(), type_,
               &device_bytes_, &host_bytes_, chunk_);
    } catch (const std::runtime_error&) {
      if (chunk_ == 1) throw;
      return false;
    }
    return chunk_ == 1 || device_bytes_ <= max_workspace_bytes;
  }

  void launch(std::byte* a) override {
    for (std::int64_t first = 0; first < matrices.count; first += chunk_) {
      cusolver("cusolverDnXsyevBatched", session().handle, session().params, job, lower_triangle,
               n_, type_, a + first * matrices.matrix_bytes(), n_, real_type_,
               values.get() + first * matrices.value_bytes(), type_, device_work_.get(),
               device_bytes_, host_work_.data(), host_bytes_, info.get() + first * sizeof(int),
               std::min(chunk_, matrices.count - first));
    }
  }

  std::int64_t n_ = matrices.n;
  std::int64_t chunk_ = matrices.count;
  // cudaDataType
  int real_type_ = matrices.is_single() ? 0 : 1;
  int type_ = real_type_ + (matrices.is_complex() ? 4 : 0);
  std::size_t device_bytes_ = 0;
  std::size_t host_bytes_ = 0;
  GpuMemory device_work_;
  std::vector<std::byte> host_work_;
};

int gpu_attribute(int attribute) {
  int device = 0;
  int value = 0;
  driver("cuCtxGetDevice", &device);
  driver("cuDeviceGetAttribute", &value, attribute, device);
  return value;
}

/// cuSolverDx's `heev`, which leaves its input alone.
class DeviceFunction final : public Solver {
 public:
  DeviceFunction(const Matrices& input, HeevLayout layout) : matrices_(input) {
    // CUdevice_attribute and CUfunction_attribute
    constexpr int major = 75;
    constexpr int minor = 76;
    constexpr int max_shared_bytes = 97;
    constexpr int dynamic_shared_bytes = 8;
    kernel_ = build_heev(input, layout, 10 * gpu_attribute(major) + gpu_attribute(minor),
                         gpu_attribute(max_shared_bytes));
    void* loaded = nullptr;
    driver("cuModuleLoadData", &loaded, kernel_.cubin.data());
    module_ = {loaded, [](void* handle) { driver("cuModuleUnload", handle); }};
    driver("cuModuleGetFunction", &function_, loaded, "solve");
    driver("cuFuncSetAttribute", function_, dynamic_shared_bytes,
           static_cast<int>(kernel_.shared_bytes));
    values_ = allocate(input.count * input.value_bytes());
    vectors_ = allocate(input.wants_vectors ? input.count * input.matrix_bytes() : 0);
  }

  void run(int calls) override {
    void* values = values_.get();
    void* vectors = vectors_.get();
    std::array<void*, 4> arguments{&matrices_.data, &values, &vectors, &matrices_.count};
    const auto blocks =
        static_cast<unsigned>((matrices_.count - 1) / kernel_.matrices_per_block + 1);
    for (int i = 0; i < calls; ++i) {
      driver("cuLaunchKernel", function_, blocks, 1U, 1U, kernel_.threads, 1U, 1U,
             kernel_.shared_bytes, nullptr, arguments.data(), nullptr);
    }
    driver("cuCtxSynchronize");
  }

  Outputs outputs() const override { return {values_.get(), vectors_.get()}; }

 private:
  Matrices matrices_;
  HeevKernel kernel_;
  std::shared_ptr<void> module_;
  void* function_ = nullptr;
  GpuMemory values_;
  GpuMemory vectors_;
};

template <class Method, auto... settings>
std::unique_ptr<Solver> set_up(const Matrices& matrices) {
  return std::make_unique<Method>(matrices, settings...);
}

}  // namespace

std::vector<Peer> gpu_peers() {
  std::vector<Peer> peers{{"XsyevBatched", set_up<Generic>}};
  // Beyond this it takes several times as long as the other.
  peers.push_back(
      {"syevjBatched", set_up<Jacobi>, [](const Matrices& kind) { return kind.n <= 128; }});
  if (!cusolverdx_version()) {
    fmt::print(stderr, "cuSolverDx is left out: libmathdx.so.0 or NVRTC 13 does not load\n");
    return peers;
  }
  using enum HeevLayout;
  peers.push_back({"heev", set_up<DeviceFunction, block>});
  peers.push_back({"heev_padded", set_up<DeviceFunction, padded_block>,
                   [](const Matrices& kind) { return kind.n % 2 == 0; }});
  // NVIDIA advises it up to 10.
  peers.push_back({"heev_thread", set_up<DeviceFunction, thread>,
                   [](const Matrices& kind) { return kind.n <= 16; }});
  for (Peer& peer : peers) peer.is_device_function = peer.name.starts_with("heev");
  return peers;
}

std::string describe_gpu_peers() {
  int major = 0;
  int minor = 0;
  cusolver("cusolverGetProperty", 0, &major);
  cusolver("cusolverGetProperty", 1, &minor);
  const auto dx = cusolverdx_version();
  return fmt::format("cuSOLVER {}.{}{}", major, minor, dx ? ", cuSolverDx " + *dx : "");
}

}  // namespace tilery::bench
