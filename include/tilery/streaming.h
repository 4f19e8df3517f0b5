#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tilery/linalg.h"
#include "tilery/tensor.h"

namespace tilery {

/// Processes that share the work and a file system. `tilery/mpi.h` has one over MPI.
class TILERY_API Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  /// This process's place in [0, size()).
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Every member calls it with equally many bytes, and gets the bitwise or of them all.
  virtual void combine(std::span<std::byte> bytes) = 0;
};

struct StreamingOptions {
  /// Bytes of host memory, and as many of a GPU's, that this process may use for data.
  std::optional<std::int64_t> memory_limit{};
  /// Where the kernels run. The tensors stay on the host.
  Device device{};
  /// For intermediate results that are too large for memory. By default TMPDIR, or else /var/tmp.
  std::optional<std::string> scratch_folder{};
  /// Gets the finished part of each evaluation, from 0 to 1, on the calling thread.
  std::function<void(double)> progress{};
  /// Every member must evaluate and save the same things in the same order, with equal options.
  /// Each computes its share of the tiles, and all get the results or the same error.
  std::shared_ptr<Team> team{};
};

/// While one exists, its thread evaluates host tensors tile by tile, within a memory limit. `save`
/// writes tiles straight to its file, and other large results lie in unnamed scratch files. They
/// have the bits that the same expression has in the memory of `options.device`.
/// Scopes nest, and the innermost counts.
class TILERY_API Streaming {
 public:
  explicit Streaming(StreamingOptions options);
  Streaming(const Streaming&) = delete;
  Streaming& operator=(const Streaming&) = delete;
  ~Streaming();

 private:
  std::shared_ptr<void> scope_;
};

/// The bytes in a size such as "512M", "1.5 GiB" or "4096". K, M, G and T are powers of 1024.
TILERY_API std::int64_t parse_byte_size(std::string_view text);

namespace linalg {

/// Decomposes `a` into .npy files, of which one may be left out. While streaming, tiles go straight
/// to them.
TILERY_API void save_eigh(const Tensor& a, const std::optional<std::string>& values_path,
                          const std::optional<std::string>& vectors_path,
                          const EighOptions& options = {});

}  // namespace linalg
}  // namespace tilery
