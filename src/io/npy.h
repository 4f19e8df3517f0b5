#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/draft.h"
#include "io/npy_header.h"
#include "runtime/buffer.h"
#include "tilery/io.h"

namespace tilery::io {

/// A copy of the array in a mapped .npy file. An error does not name the file.
Tensor read_npy(const runtime::Buffer& file);

/// Likewise without a copy, if kernels can read it where it lies.
Tensor view_npy(runtime::BufferPtr file);

/// Copies the data of an array, which `fill` gives piece by piece, to host memory or scratch.
Tensor read_npy_data(const NpyHeader& header, const std::function<void(std::span<char>)>& fill);

[[nodiscard]] Draft write_npy(const std::string& path, const Tensor& x);

/// Whether `x` is best written by `stream_npy`: it is under a limit, or was left on disk.
bool is_streamed(const Tensor& x);

/// Computes host tensors together, tile by tile, into their files.
[[nodiscard]] std::vector<Draft> stream_npy(const SavedFiles& files);

/// The elements of a host tensor in row-major order. They last as long as it does.
std::string_view bytes_of(const Tensor& x);

}  // namespace tilery::io
