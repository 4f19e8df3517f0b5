#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tilery/dtype.h"
#include "tilery/kernel/tile.h"

namespace tilery::cuda {

/// A user's tile function, and the kernel that calls it. The parameters are in tile_launch.cuh.
class TileSource {
 public:
  /// Refuses a `name` that is anything but a name.
  TileSource(std::string_view source, std::string name, int domain_rank, int group_size);

  /// In the order of the function's parameters.
  void add_view(bool is_output, DType dtype, int rank, int cut, kernel::detail::Border border);
  void add_scalar(DType dtype);

  /// Calls `compile` with the whole text. If NVRTC refuses it, the error speaks of the user's part.
  void build(std::size_t parameter_bytes,
             const std::function<void(const std::string& text)>& compile) const;

 private:
  void add(const std::string& type, std::string_view call, std::string shown);

  std::string name_;
  std::string users_part_;
  int group_size_;
  std::vector<std::string> parameters_;
  std::vector<std::string> arguments_;
  /// The types of the arguments, as the user would spell them.
  std::vector<std::string> signature_;
};

}  // namespace tilery::cuda
