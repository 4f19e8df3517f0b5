#include <algorithm>

#include "casters.h"
#include "module.h"
#include "tilery/names.h"
#include "tilery/streaming.h"

namespace tilery::python {
namespace {

/// The values and the vectors, if wanted and not saved to `files`; then the status and the sweeps,
/// if wanted.
Tensors decompose(const Tensor& a, const char* uplo, const char* method, nb::handle tolerance,
                  nb::handle max_sweeps, bool wants_vectors, nb::handle files, bool wants_report) {
  linalg::EighReport report;
  linalg::EighOptions options{
      .uplo = to_choice(linalg::triangle_from_name, uplo, "eigh: uplo", "L or U"),
      .method = to_choice(linalg::method_from_name, method, "eigh: method", "automatic or jacobi"),
      .report = wants_report ? &report : nullptr};
  if (!tolerance.is_none()) options.tolerance = static_cast<double>(nb::float_(tolerance));
  if (!max_sweeps.is_none()) {
    options.max_sweeps =
        static_cast<int>(std::clamp<std::int64_t>(to_integer(max_sweeps), INT_MIN, INT_MAX));
  }
  Tensors results;
  if (!files.is_none()) {
    const auto path = unless_none<std::string, to_path>;
    linalg::save_eigh(a, path(files[0]), path(files[1]), options);
  } else if (wants_vectors) {
    auto [values, vectors] = linalg::eigh(a, options);
    results = {values, vectors};
  } else {
    results = {linalg::eigvalsh(a, options)};
  }
  if (wants_report) results.insert(results.end(), {report.status, report.sweeps});
  return results;
}

}  // namespace

void bind_linalg(nb::module_& module) {
  module.def("_eigh", decompose, "a"_a, "uplo"_a, "method"_a, "tolerance"_a.none(),
             "max_sweeps"_a.none(), "vectors"_a, "files"_a.none(), "report"_a);
}

}  // namespace tilery::python
