#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "arguments.h"

namespace tilery::cli {

struct Function {
  /// As `Arguments` reads it.
  std::string_view signature;
  std::function<Value(const Arguments&)> call;
};

using FunctionTable = std::map<std::string_view, Function>;

// One for each header of the library, under the names and signatures of the array API.
FunctionTable contraction_functions();
FunctionTable convolution_functions();
FunctionTable creation_functions();
FunctionTable elementwise_functions();
FunctionTable fft_functions();
FunctionTable indexing_functions();
FunctionTable linalg_functions();
FunctionTable packed_functions();
FunctionTable random_functions();
FunctionTable reduction_functions();
FunctionTable grid_functions();
FunctionTable scan_functions();
FunctionTable special_functions();
FunctionTable statistics_functions();
FunctionTable sorting_functions();
FunctionTable view_functions();

}  // namespace tilery::cli
