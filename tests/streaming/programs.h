#pragma once

#include <gtest/gtest.h>
#include <tilery/tilery.h>

#include <filesystem>
#include <string>
#include <vector>

namespace tilery::test {

/// An expression of one float32 matrix.
struct Program {
  const char* name;
  Tensor (*of)(const Tensor& x);
};

/// One or more for each form of kernel, map and plan.
const std::vector<Program>& programs();

/// An empty folder for the running test.
std::filesystem::path new_folder();

/// Random float32 values, whose sums depend on their order, mapped from a new file.
Tensor mapped_noise(const std::filesystem::path& path, const Shape& shape);

std::string bytes_of(const Tensor& x);

}  // namespace tilery::test
