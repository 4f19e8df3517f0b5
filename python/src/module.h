#pragma once

#include <nanobind/nanobind.h>

// Each of these adds one family of names to `tilery._core`.
namespace tilery::python {

void bind_types(nanobind::module_& module);
void bind_tensor(nanobind::module_& module);
void bind_functions(nanobind::module_& core);
void bind_reducer(nanobind::module_& module);
void bind_control(nanobind::module_& module);
void bind_transforms(nanobind::module_& module);
void bind_selected(nanobind::module_& module);
void bind_evaluation(nanobind::module_& module);
void bind_calls(nanobind::module_& module);
void bind_files(nanobind::module_& module);
void bind_dialect(nanobind::module_& module);
void bind_hooks(nanobind::module_& module);
void bind_loan(nanobind::module_& module);
void bind_replay(nanobind::module_& module);
void bind_numpy_arrays(nanobind::module_& module);
void bind_views(nanobind::module_& module);
void bind_memory(nanobind::module_& module);
void bind_streaming(nanobind::module_& module);
void bind_affine_map(nanobind::module_& module);
void bind_tape(nanobind::module_& module);
void bind_tile_map(nanobind::module_& module);

}  // namespace tilery::python
