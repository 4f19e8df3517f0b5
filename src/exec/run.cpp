#include "exec/run.h"

#include <algorithm>

#include "core/checked.h"
#include "exec/loans.h"
#include "exec/plan_cache.h"
#include "runtime/counters.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using graph::Stored;
using Temporaries = plan::Job::List<runtime::BufferPtr>;

/// A reduction has a temporary for each part of each state, so the small ones of a step share an
/// allocation, and are freed with the last. On a GPU each takes microseconds. On the host tiny ones
/// are cheap, but malloc returns several of the others to the system, to be faulted in again.
void allocate_temporaries(const plan::Plan& plan, const plan::Step& step, bool is_queued,
                          const runtime::Backend& backend, Temporaries& temporaries,
                          std::span<std::byte*> pointers) {
  constexpr std::int64_t max_shared_bytes = 4 << 20;
  const std::int64_t min_shared_bytes = is_queued ? 0 : 64 << 10;
  const auto shared_bytes = [&](int number) -> std::int64_t {
    const auto bytes = plan.temporaries[number];
    if (bytes < min_shared_bytes || bytes > max_shared_bytes) return 0;
    return ceil_div(bytes, runtime::buffer_alignment) * runtime::buffer_alignment;
  };
  std::int64_t end = 0;
  for (const int number : step.allocated) end += shared_bytes(number);
  const auto shared = end > 0 ? backend.allocate(end) : nullptr;
  for (const int number : step.allocated) {
    const auto bytes = shared_bytes(number);
    temporaries[number] = bytes > 0 ? shared : backend.allocate(plan.temporaries[number]);
    end -= bytes;
    pointers[number] = temporaries[number]->data + (bytes > 0 ? end : 0);
  }
}

bool is_queued(const plan::Job& job) { return job.trace.entries[0].node->device.is_cuda(); }

bool reads_users_file(const plan::Job& job) {
  return std::ranges::any_of(job.trace.entries, [](const graph::Trace::Entry& entry) {
    return entry.definition->is_in_users_file();
  });
}

void run_steps(const plan::Plan& plan, plan::Job& job, const runtime::Backend& backend) {
  const auto first_temporary = job.buffers.size();
  Temporaries temporaries;
  temporaries.resize(plan.temporaries.size());
  job.buffers.resize(first_temporary + temporaries.size());
  for (const plan::Step& step : plan.steps) {
    allocate_temporaries(plan, step, is_queued(job), backend, temporaries,
                         std::span(job.buffers).subspan(first_temporary));
    for (const auto& launch : step.launches) {
      runtime::allow_interruption();
      launch->run(job.buffers, job.scalars);
    }
    runtime::counters().launches += std::ssize(step.launches);
    for (const int number : step.released) temporaries[number].reset();
  }
  for (const auto& entry : job.trace.entries) {
    if (entry.definition->depth == 0) continue;
    entry.definition->was_computed.store(true, std::memory_order_relaxed);
  }
}

}  // namespace

void run(plan::Job& job, const runtime::Backend& backend, std::span<const Stored> destinations) {
  const auto plan = loaded_plan(job, backend);
  if (reads_users_file(job)) {
    return runtime::read_unchanged(job.trace.buffers(), [&] { run_steps(*plan, job, backend); });
  }
  if (!is_queued(job) || (!job.reads_borrowed_memory && destinations.empty())) {
    return run_steps(*plan, job, backend);
  }
  std::vector<runtime::BufferPtr> buffers;
  for (const Stored& destination : destinations) buffers.push_back(destination.buffer);
  for (const auto& entry : job.trace.entries) {
    if (const auto* stored = entry.definition->as<Stored>()) buffers.push_back(stored->buffer);
  }
  use_buffers(backend, std::move(buffers), [&] { run_steps(*plan, job, backend); });
}

}  // namespace tilery::exec
