#pragma once

#include <string>

#include "language/value.h"
#include "tilery/io.h"

namespace tilery::cli {

/// `source` is FILE, FILE.npz:member or TABLE:column,column. Only a table heeds `options`.
Tensor read_input(const std::string& source, TableOptions options);

/// What `write_output` stores of a result: in an archive each item of a tuple, else one tensor.
Archive arrays_to_save(const std::string& path, const Value& result, Device device);

void write_output(const std::string& path, const Archive& arrays, bool compressed);

bool is_archive_name(const std::string& path);

}  // namespace tilery::cli
