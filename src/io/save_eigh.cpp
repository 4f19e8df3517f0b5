#include "core/fail.h"
#include "io/file.h"
#include "tilery/io.h"
#include "tilery/streaming.h"

namespace tilery::linalg {

void save_eigh(const Tensor& a, const std::optional<std::string>& values_path,
               const std::optional<std::string>& vectors_path, const EighOptions& options) {
  if (!values_path && !vectors_path) fail<ValueError>("save_eigh: there is no file to write");
  if (values_path && vectors_path && io::is_one_file(*values_path, *vectors_path)) {
    fail<ValueError>("save_eigh: the values and the vectors cannot both go to '{}'", *values_path);
  }
  const EighResult result = vectors_path ? eigh(a, options) : EighResult{eigvalsh(a, options), {}};
  if (values_path) save(*values_path, result.eigenvalues);
  if (vectors_path) save(*vectors_path, result.eigenvectors);
}

}  // namespace tilery::linalg
