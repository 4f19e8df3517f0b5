#pragma once

#include <string>
#include <utility>

#include "tilery/error.h"

namespace tilery::cuda {

/// NVRTC has refused a source.
struct CompileError : DeviceError {
  CompileError(const std::string& summary, std::string its_log, int its_architecture)
      : DeviceError(summary + ":\n" + its_log),
        log(std::move(its_log)),
        architecture(its_architecture) {}

  std::string log;
  int architecture;
};

/// Compiles CUDA C++20 to a cubin for `architecture` (90 for sm_90), with IEEE arithmetic and no
/// FMA contraction. If that is later than any NVRTC here knows, it gives PTX, which the driver
/// loads alike. The source may include "tilery/kernel/*.h". Needs NVRTC but no GPU; a DeviceError
/// says that it is missing.
std::string compile_to_cubin(const std::string& source, int architecture);

/// All that decides what `compile_to_cubin` makes of a source: version, options and headers.
std::string compiler_identity(int architecture);

/// Whether NVRTC can be loaded.
bool has_compiler();

}  // namespace tilery::cuda
