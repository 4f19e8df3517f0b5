#pragma once

#include <nanobind/nanobind.h>

// Each of these adds one family of names to `tilery._core`.
namespace tilery::python {

void bind_types(nanobind::module_& module);
void bind_tensor(nanobind::module_& module);
void bind_elementwise(nanobind::module_& module);
void bind_creation(nanobind::module_& module);
void bind_indexing(nanobind::module_& module);
void bind_views(nanobind::module_& module);
void bind_reductions(nanobind::module_& module);
void bind_scans(nanobind::module_& module);
void bind_grids(nanobind::module_& module);
void bind_contraction(nanobind::module_& module);
void bind_special(nanobind::module_& module);
void bind_statistics(nanobind::module_& module);
void bind_random(nanobind::module_& module);
void bind_convolution(nanobind::module_& module);
void bind_reducer(nanobind::module_& module);
void bind_sorting(nanobind::module_& module);
void bind_evaluation(nanobind::module_& module);
void bind_files(nanobind::module_& module);
void bind_memory(nanobind::module_& module);
void bind_linalg(nanobind::module_& module);
void bind_matrices(nanobind::module_& module);
void bind_streaming(nanobind::module_& module);
void bind_affine_map(nanobind::module_& module);
void bind_tile_map(nanobind::module_& module);
void bind_fft(nanobind::module_& core);
void bind_packed(nanobind::module_& core);

}  // namespace tilery::python
