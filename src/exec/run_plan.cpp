#include "exec/run_plan.h"

#include "core/checked.h"
#include "runtime/counters.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using Temporaries = plan::Job::List<runtime::BufferPtr>;

/// A reduction has a temporary for each part of each state, so the small ones of a step share an
/// allocation, and are freed with the last. On a GPU each takes microseconds. On the host tiny ones
/// are cheap, but malloc returns several of the others to the system, to be faulted in again.
void allocate_temporaries(const plan::Plan& plan, const plan::Step& step,
                          const runtime::Backend& backend, Temporaries& temporaries,
                          std::span<std::byte*> pointers, std::span<const std::uint64_t> scalars) {
  constexpr std::int64_t max_shared_bytes = 4 << 20;
  const std::int64_t min_shared_bytes = backend.is_queued() ? 0 : 64 << 10;
  const auto shared_bytes = [&](int number) -> std::int64_t {
    const auto bytes = plan.temporaries[number].in(scalars);
    if (bytes < min_shared_bytes || bytes > max_shared_bytes) return 0;
    return ceil_div(bytes, runtime::buffer_alignment) * runtime::buffer_alignment;
  };
  std::int64_t end = 0;
  for (const int number : step.allocated) end += shared_bytes(number);
  const auto shared = end > 0 ? backend.allocate(end) : nullptr;
  for (const int number : step.allocated) {
    const auto bytes = shared_bytes(number);
    temporaries[number] =
        bytes > 0 ? shared : backend.allocate(plan.temporaries[number].in(scalars));
    end -= bytes;
    pointers[number] = temporaries[number]->data + (bytes > 0 ? end : 0);
  }
}

}  // namespace

void run_plan(const plan::Plan& plan, const runtime::Backend& backend, Pointers& buffers,
              std::span<const std::uint64_t> scalars) {
  const auto first_temporary = buffers.size();
  Temporaries temporaries;
  temporaries.resize(plan.temporaries.size());
  buffers.resize(first_temporary + temporaries.size());
  for (const plan::Step& step : plan.steps) {
    allocate_temporaries(plan, step, backend, temporaries,
                         std::span(buffers).subspan(first_temporary), scalars);
    for (const auto& launch : step.launches) {
      runtime::allow_interruption();
      launch->run(buffers, scalars);
    }
    runtime::counters().launches += std::ssize(step.launches);
    for (const int number : step.released) temporaries[number].reset();
  }
}

}  // namespace tilery::exec
