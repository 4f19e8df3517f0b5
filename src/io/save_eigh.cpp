#include "core/fail.h"
#include "tilery/io.h"
#include "tilery/streaming.h"

namespace tilery::linalg {

void save_eigh(const Tensor& a, const std::optional<std::string>& values_path,
               const std::optional<std::string>& vectors_path, const EighOptions& options) {
  if (!values_path && !vectors_path) fail<ValueError>("save_eigh: there is no file to write");
  if (!vectors_path) return save(*values_path, eigvalsh(a, options));
  auto [values, vectors] = eigh(a, options);
  if (values_path) return save({{*values_path, values}, {*vectors_path, vectors}});
  // A result that is held would be stored.
  values = {};
  save(*vectors_path, vectors);
}

}  // namespace tilery::linalg
