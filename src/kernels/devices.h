#pragma once

#include "kernels/library.h"

// A library for each kind of device. Only `library_of` chooses among them.
namespace tilery::kernels {

const Library& cpu_library();
/// Does not load the driver, nor check that the GPU exists.
const Library& cuda_library(int index);

}  // namespace tilery::kernels
