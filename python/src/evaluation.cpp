#include "tilery/evaluation.h"

#include "casters.h"
#include "dialect.h"
#include "module.h"
#include "tilery/interop.h"

namespace tilery::python {
namespace {

/// Evaluating a copy of a foreign array would be lost work, so only tensors are taken.
void gather(nb::handle values, Tensors& tensors, const auto& tensor_of, int depth) {
  constexpr int max_depth = 8;
  for (const nb::handle value : values) {
    if (TensorObject* object = as_tensor_object(value)) {
      tensors.push_back(std::invoke(tensor_of, object->array));
    } else if (depth < max_depth && (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()))) {
      gather(value, tensors, tensor_of, depth + 1);
    } else {
      throw TypeError(std::string("expected tensors, not ") + nb::inst_name(value).c_str());
    }
  }
}

Tensors gathered(const nb::args& values, const auto& tensor_of) {
  Tensors tensors;
  gather(values, tensors, tensor_of, 0);
  return tensors;
}

void evaluate(const nb::args& tensors) {
  eval(gathered(tensors, [](Array& x) { return x.work(call_rules.exports_are_views); }));
}

nb::dict counters() {
  const Stats now = stats();
  nb::dict counts;
  counts["compiles"] = now.compiles;
  counts["disk_hits"] = now.disk_hits;
  counts["launches"] = now.launches;
  counts["plans"] = now.plans;
  counts["plan_hits"] = now.plan_hits;
  counts["fallbacks"] = python_function("tilery._fuse.calls", "count_of_handovers")();
  counts["compile_seconds"] = now.compile_seconds;
  counts["bytes_in_use"] = now.bytes_in_use;
  counts["peak_bytes"] = now.peak_bytes;
  return counts;
}

std::string explanation(const nb::args& tensors, bool code) {
  const nb::str handovers(
      python_function("tilery._fuse.calls", "explain_handovers")(tensors.empty()));
  return explain(gathered(tensors, &Array::glance), {code}) + handovers.c_str();
}

}  // namespace

void bind_evaluation(nb::module_& module) {
  module.def("eval", evaluate,
             nb::sig("def eval(*tensors: Tensor | collections.abc.Sequence[Tensor]) -> None"),
             "Computes tensors together, so that they share passes, and keeps their values.\n\n"
             "Afterwards none depends on borrowed memory. A GPU may still be at work on return.");
  module.def(
      "explain", explanation, "tensors"_a, "code"_a = false,
      nb::sig("def explain(*tensors: Tensor | collections.abc.Sequence[Tensor], code: bool = "
              "False) -> str"),
      "What `eval` would do: kernels, index maps, tiles, bytes moved and, if asked, generated "
      "code.\n\n"
      "It ends with the hand-overs to other libraries: those of the fused call that is running, "
      "or else those whose results are still in use. Without tensors it names them all.");
  module.def("stats", counters, nb::sig("def stats() -> dict[str, float]"),
             "Counts of compiles, disk hits, launches, plans, fallbacks and bytes since the "
             "process started.");
  module.def("reset_peak_bytes", reset_peak_bytes, "Starts `stats()['peak_bytes']` afresh.");
  module.def("release_cached_memory", release_cached_memory,
             "Gives the freed memory that Tilery keeps for reuse back to the system.");
  module.def("thread_count", thread_count, "The CPU threads that a kernel may use.");
  module.def("set_thread_count", set_thread_count, "count"_a, "Results do not depend on it.");
  module.def("cache_directory", cache_directory, "The folder of compiled kernels.");
  module.def("_enable_small_operations", SmallFunction::enable);
  module.def("_version", version);
  module.attr("_max_rank") = max_rank;

  module.def("is_available", is_available, "device"_a, "Whether tensors can be put on `device`.");
  module.def("describe", describe, "device"_a, "The processor or GPU, or why it cannot be used.");
  module.def("synchronize", synchronize, "device"_a,
             "Waits for the kernels that were started on `device`.");
}

}  // namespace tilery::python
