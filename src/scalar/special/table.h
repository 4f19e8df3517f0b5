#pragma once

#include <string_view>

#include "scalar/program.h"

namespace tilery::scalar::special {

/// The function of tilery/special.h that has this name, on a real floating dtype. It computes in
/// f64, as all in this folder does, and rounds once.
const Function& function(std::string_view name, DType dtype);

}  // namespace tilery::scalar::special
