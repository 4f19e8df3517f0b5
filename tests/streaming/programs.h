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

/// Calls on a float32 batch of square matrices, of shape (count, n, n).
struct BatchProgram {
  const char* name;
  std::vector<Tensor> (*of)(const Tensor& a);
  /// Whether a GPU may leave it to a vendor, whose bits depend on the size of the batch.
  bool has_vendor = true;
};

/// One or more for each family of calls, and each way in which operands and results can lie.
const std::vector<BatchProgram>& batch_programs();

/// Each tensor with a path of its own in `folder`.
SavedFiles numbered(const std::filesystem::path& folder, const std::vector<Tensor>& tensors);

/// An empty folder for the running test.
std::filesystem::path new_folder();

/// Random float32 values, whose sums depend on their order, mapped from a new file.
Tensor mapped_noise(const std::filesystem::path& path, const Shape& shape);

std::string bytes_of(const Tensor& x);

}  // namespace tilery::test
