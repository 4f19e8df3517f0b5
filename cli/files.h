#pragma once

#include <string>

#include "language/value.h"
#include "tilery/io.h"

namespace tilery::cli {

/// How each kind of input is read.
struct InputOptions {
  LoadOptions array;
  TableOptions table;
};

/// `source` is FILE, FILE.npz:member or TABLE:column,column.
Tensor read_input(const std::string& source, InputOptions options);

/// What `write_output` stores of a result: in an archive each item of a tuple, else one tensor.
Archive arrays_to_save(const std::string& path, const Value& result, Device device);

void write_output(const std::string& path, const Archive& arrays, bool compressed);

bool is_archive_name(const std::string& path);

}  // namespace tilery::cli
