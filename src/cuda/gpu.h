#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/buffer.h"

namespace tilery::cuda {

/// A loaded kernel. It stays loaded while it is held or running.
struct Function;
struct Queue;
class HeldBuffers;
class Memory;

inline constexpr int max_gpus = 64;
inline constexpr int warp_threads = 32;
inline constexpr int max_block_threads = 1024;
/// In words of 64 bits: the 4 KiB that every GPU, driver and NVRTC allow.
inline constexpr int max_parameters = 512;

struct LaunchShape {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;  ///< dynamic shared memory
};

/// One GPU, in its primary context, with a private stream and memory pool. All work goes through
/// that stream in order. Any thread may call any member.
class Gpu {
 public:
  /// Loads the driver on first use. A DeviceError says what is missing.
  static Gpu& get(int index);

  /// Such as "NVIDIA H100 80GB HBM3, sm_90, 132 multiprocessors, 79.2 GiB".
  std::string description() const;

  /// The most that one block can have.
  int max_shared_bytes() const;

  /// Whether kernels may have `__cluster_dims__`.
  bool has_clusters() const;

  /// Uninitialised, or a MemoryError. It may be dropped while kernels that use it are queued.
  runtime::BufferPtr allocate(std::int64_t bytes);

  /// Both only queue the work.
  void fill(void* device, std::uint8_t byte, std::int64_t bytes);
  void zero(void* device, std::int64_t bytes) { fill(device, 0, bytes); }
  /// Both return once the host memory is free to use.
  void upload(void* device, const void* host, std::int64_t bytes);
  void download(void* host, const void* device, std::int64_t bytes);
  /// If the supervisor interrupts the wait, the GPU works on.
  void synchronize();

  const Queue& queue() const;
  HeldBuffers& held();
  Memory& memory();

  /// Of every GPU that has been used. It waits for them.
  static void release_cached_memory();

  /// The `extern "C"` function `kernel` of `source`, compiled for this GPU or taken from the
  /// caches.
  std::shared_ptr<const Function> load_kernel(const std::string& source);
  /// Those that are in no cache are compiled side by side.
  std::vector<std::shared_ptr<const Function>> load_kernels(std::span<const std::string> sources);

  /// `arguments` are the bytes of all the kernel's parameters, no more and no fewer. If there are
  /// more than `max_parameters`, the last parameter is a pointer to all those that find no room.
  void launch(const Function& function, LaunchShape shape,
              std::span<const std::uint64_t> arguments);

  /// For a vendor's library: calls `work` with this GPU's context current, and with its stream.
  void with_stream(const std::function<void(void* stream)>& work);

 private:
  struct State;

  explicit Gpu(int index);

  /// Never freed, like the Gpu itself: tensors in static storage need it at exit.
  State* state_;
};

}  // namespace tilery::cuda
