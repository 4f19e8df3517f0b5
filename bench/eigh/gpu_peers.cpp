#include <cstdlib>

#include "cuda_driver.h"
#include "peers.h"

namespace tilery::bench {
namespace {

constexpr int with_vectors = 1;    // CUSOLVER_EIG_MODE_VECTOR
constexpr int lower_triangle = 0;  // CUBLAS_FILL_MODE_LOWER
constexpr std::size_t max_workspace_bytes = std::size_t{8} << 30;

void* open_cusolver() {
  const char* home = std::getenv("CUDA_HOME");
  const std::string toolkit = home != nullptr ? home : "/usr/local/cuda";
  void* library = dlopen("libcusolver.so.12", RTLD_NOW);
  return library ? library : dlopen((toolkit + "/lib64/libcusolver.so.12").c_str(), RTLD_NOW);
}

template <class... Arguments>
void cusolver(const std::string& name, Arguments... arguments) {
  static void* const library = open_cusolver();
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

using GpuMemory = std::shared_ptr<std::byte>;

GpuMemory allocate(std::size_t bytes) {
  std::byte* memory = nullptr;
  driver("cuMemAlloc_v2", &memory, bytes + 1);  // The driver refuses 0.
  return {memory, [](std::byte* start) { driver("cuMemFree_v2", start); }};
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
  GpuMemory values = allocate(matrices.count * matrices.value_bytes());
  GpuMemory info = allocate(matrices.count * sizeof(int));

 private:
  std::vector<GpuMemory> copies_;
};

class Jacobi final : public InPlace {
 public:
  explicit Jacobi(const Matrices& input) : InPlace(input) {
    cusolver(name_ + "_bufferSize", session().handle, with_vectors, lower_triangle, matrices.n,
             matrices.data, matrices.n, values.get(), &work_size_, session().jacobi_params, count_);
    work_ = allocate(static_cast<std::size_t>(work_size_) * itemsize(matrices.dtype));
  }

 private:
  void launch(std::byte* a) override {
    cusolver(name_, session().handle, with_vectors, lower_triangle, matrices.n, a, matrices.n,
             values.get(), work_.get(), work_size_, info.get(), session().jacobi_params, count_);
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
      cusolver("cusolverDnXsyevBatched_bufferSize", session().handle, session().params,
               with_vectors, lower_triangle, n_, type_, matrices.data, n_, real_type_, values.get(),
               type_, &device_bytes_, &host_bytes_, chunk_);
    } catch (const std::runtime_error&) {
      if (chunk_ == 1) throw;
      return false;
    }
    return chunk_ == 1 || device_bytes_ <= max_workspace_bytes;
  }

  void launch(std::byte* a) override {
    for (std::int64_t first = 0; first < matrices.count; first += chunk_) {
      cusolver("cusolverDnXsyevBatched", session().handle, session().params, with_vectors,
               lower_triangle, n_, type_, a + first * matrices.matrix_bytes(), n_, real_type_,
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

template <class Method>
std::unique_ptr<Solver> set_up(const Matrices& matrices) {
  return std::make_unique<Method>(matrices);
}

}  // namespace

std::vector<Peer> gpu_peers() {
  return {{"XsyevBatched", set_up<Generic>}, {"syevjBatched", set_up<Jacobi>}};
}

std::string describe_gpu_peers() {
  int major = 0;
  int minor = 0;
  cusolver("cusolverGetProperty", 0, &major);
  cusolver("cusolverGetProperty", 1, &minor);
  return fmt::format("cuSOLVER {}.{}", major, minor);
}

}  // namespace tilery::bench
