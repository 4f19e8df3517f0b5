#include "core/dtype.h"
#include "core/fail.h"
#include "io/draft.h"
#include "io/file.h"
#include "ops/eigh_problem.h"
#include "runtime/supervision.h"
#include "tilery/io.h"

namespace tilery::linalg {

void save_eigh(const Tensor& a, const std::optional<std::string>& values_path,
               const std::optional<std::string>& vectors_path, const EighOptions& options) {
  if (!values_path && !vectors_path) fail<ValueError>("save_eigh: there is no file to write");
  if (values_path && vectors_path && io::is_one_file(*values_path, *vectors_path)) {
    fail<ValueError>("save_eigh: the values and the vectors cannot both go to '{}'", *values_path);
  }
  const auto scope = exec::Scope::current(a.device());
  const auto is_tiled = [](const std::optional<std::string>& path) {
    return !path || io::format_to_write(*path) == FileFormat::npy;
  };
  if (!scope || a.size() == 0 || !is_tiled(values_path) || !is_tiled(vectors_path)) {
    const EighResult result =
        vectors_path ? eigh(a, options) : EighResult{eigvalsh(a, options), {}};
    if (values_path) save(*values_path, result.eigenvalues);
    if (vectors_path) save(*vectors_path, result.eigenvectors);
    return;
  }

  const ops::EighProblem problem("eigh", a, options);
  std::optional<io::Draft> values;
  std::optional<io::Draft> vectors;
  if (values_path)
    values.emplace(*scope, *values_path, real_dtype(problem.dtype), problem.values_shape);
  if (vectors_path) vectors.emplace(*scope, *vectors_path, problem.dtype, a.shape());
  ops::stream_eigh(*scope, problem, values ? values->home() : exec::Home(),
                   vectors ? vectors->home() : exec::Home(), options.report);
  const runtime::Work work;
  if (values) values->publish();
  if (vectors) vectors->publish();
}

}  // namespace tilery::linalg
