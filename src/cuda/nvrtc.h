#pragma once

#include <string>

namespace tilery::cuda {

/// Compiles CUDA C++20 to a cubin for `architecture` (90 for sm_90), with IEEE arithmetic and no
/// FMA contraction. The source may include "tilery/kernel/*.h". Needs NVRTC but no GPU; a
/// DeviceError says that it is missing, or carries its log.
std::string compile_to_cubin(const std::string& source, int architecture);

/// All that decides what `compile_to_cubin` makes of a source: version, options and headers.
std::string compiler_identity(int architecture);

/// Whether NVRTC can be loaded.
bool has_compiler();

}  // namespace tilery::cuda
