#include "exec/run.h"

#include <algorithm>
#include <optional>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/plan_cache.h"
#include "runtime/counters.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using graph::Stored;
using plan::Job;
using Temporaries = Job::List<runtime::BufferPtr>;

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

/// Null for the results that have no memory yet.
Pointers pointers_of(const Job& job) {
  Pointers pointers;
  for (const auto& [buffer, byte_offset] : job.buffers) {
    pointers.push_back(buffer != nullptr ? (*buffer)->data + byte_offset : nullptr);
  }
  return pointers;
}

Temporaries owners_of(const Job& job) {
  Temporaries owners;
  for (const plan::Anchor& anchor : job.buffers) {
    owners.push_back(anchor.buffer != nullptr ? *anchor.buffer : nullptr);
  }
  return owners;
}

/// One run of an executable.
class Runner {
 public:
  Runner(const plan::Executable& executable, const runtime::Backend& backend, Pointers&& pointers,
         Temporaries&& owners, std::span<const std::uint64_t> scalars)
      : executable_(executable),
        backend_(backend),
        scalars_(scalars),
        pointers_(std::move(pointers)),
        owners_(std::move(owners)) {
    pointers_.resize(executable.slot_bytes.size());
    owners_.resize(executable.slot_bytes.size());
    for (const plan::Share& share : executable.placed) perform(share);
  }

  void run(std::size_t begin, std::size_t end) {
    skipped_until_ = begin;
    for (std::size_t i = begin; i < end; ++i) {
      const plan::Stage& stage = executable_.stages[i];
      if (i >= skipped_until_) {
        runtime::allow_interruption();
        for (const int slot : stage.allocated) {
          owners_[slot] = backend_.allocate(executable_.slot_bytes[slot]);
          pointers_[slot] = owners_[slot]->data;
        }
        if (stage.overwrites_argument && !uninterrupted_) uninterrupted_.emplace();
        std::visit([&](const auto& action) { perform(action); }, stage.action);
      }
      for (const int slot : stage.released) owners_[slot].reset();
    }
  }

  Outputs outputs() const {
    Outputs outputs;
    for (const auto& [type, first, strides] : executable_.results) {
      const runtime::BufferPtr& owner = owners_[first.slot];
      outputs.push_back({owner, at(first) - owner->data, strides});
    }
    return outputs;
  }

 private:
  std::byte* at(const plan::Place& place) const {
    return pointers_[place.slot] + place.byte_offset;
  }

  void perform(const plan::Fused& fused) {
    Pointers buffers;
    for (const plan::Place& place : fused.buffers) buffers.push_back(at(place));
    auto scalars = fused.scalars_given(scalars_);
    const auto made = fused.plan ? nullptr : loaded_plan(fused.unplanned->job, backend_, scalars);
    run_plan(made ? *made : *fused.plan, backend_, buffers, scalars);
  }

  void perform(const plan::LibraryKernel& kernel) { kernel.run({backend_, pointers_, owners_}); }

  void perform(const plan::Skip& skip) {
    bool condition = skip.when;
    if (skip.condition.slot >= 0) backend_.download(&condition, at(skip.condition), 1);
    if (condition == skip.when) skipped_until_ = skip.end;
  }

  void perform(const plan::Share& share) {
    owners_[share.slot] = owners_[share.from.slot];
    pointers_[share.slot] = at(share.from);
  }

  void perform(const plan::Repeat& repeat) {
    const auto read = [&](void* host, const plan::Place& place, std::int64_t bytes) {
      backend_.download(host, at(place), bytes);
    };
    repeat.run(scalars_, read, [&] {
      runtime::allow_interruption();
      run(repeat.begin, repeat.end);
    });
    skipped_until_ = repeat.end;
  }

  void perform(const plan::Swap& swap) {
    std::swap(owners_[swap.first], owners_[swap.second]);
    std::swap(pointers_[swap.first], pointers_[swap.second]);
  }

  /// Only an executable for streaming has these.
  static void perform(const plan::StreamedCall& /*call*/) { std::terminate(); }

  const plan::Executable& executable_;
  const runtime::Backend& backend_;
  std::span<const std::uint64_t> scalars_;
  Pointers pointers_;
  Job::List<runtime::BufferPtr> owners_;
  std::size_t skipped_until_ = 0;
  std::optional<runtime::Uninterrupted> uninterrupted_;
};

/// An executable of one fused stage would do the same, but take longer to find.
Outputs run_fused(const graph::Function& function, std::span<const Stored> destinations,
                  const runtime::Backend& backend) {
  const Job job(function, destinations, backend.pointer_alignment());
  Pointers pointers = pointers_of(job);
  Outputs outputs;
  for (auto i = destinations.size(); i < function.results.size(); ++i) {
    const graph::Node& result = function.node(function.results[i]);
    outputs.push_back({backend.allocate(byte_count(result.shape, result.dtype)), 0,
                       row_major_strides(result.shape)});
    pointers[job.outputs[i].buffer] = outputs.back().first();
  }
  Job::List<std::uint64_t> scalars{std::span(job.scalars)};
  const auto plan = loaded_plan(job, backend, scalars);
  const auto work = [&] { run_plan(*plan, backend, pointers, scalars); };
  with_buffers(owners_of(job), backend, std::cref(work));
  return outputs;
}

}  // namespace

Outputs run_executable(const plan::Executable& executable, const runtime::Backend& backend,
                       Pointers pointers, Temporaries owners,
                       std::span<const std::uint64_t> scalars) {
  Runner runner(executable, backend, std::move(pointers), std::move(owners), scalars);
  runner.run(0, executable.stages.size());
  return runner.outputs();
}

void with_buffers(std::span<const runtime::BufferPtr> buffers, const runtime::Backend& backend,
                  const std::function<void()>& work) {
  std::vector<const runtime::Buffer*> files;
  std::vector<runtime::BufferPtr> loans;
  for (const runtime::BufferPtr& buffer : buffers) {
    if (!buffer) continue;
    if (runtime::is_users_file(*buffer)) files.push_back(buffer.get());
    if (buffer->origin == runtime::Buffer::Origin::borrowed && backend.is_queued()) {
      loans.push_back(buffer);
    }
  }
  if (!files.empty()) return runtime::read_unchanged(files, work);
  if (loans.empty()) return work();
  std::ranges::sort(loans);
  loans.erase(std::ranges::unique(loans).begin(), loans.end());
  const bool must_wait = !std::ranges::all_of(loans, &runtime::Buffer::is_stream_ordered);
  if (!must_wait) backend.limit_held();
  try {
    work();
    if (must_wait) return backend.synchronize();
  } catch (...) {
    backend.hold_until_done(std::move(loans));
    throw;
  }
  backend.hold_until_done(std::move(loans));
}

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

bool is_one_kernel(const graph::Function& function, std::span<const Stored> destinations) {
  if (!function.is_fusable()) return false;
  const runtime::Backend& backend = backend_of(function.device());
  const Job job(function, destinations, backend.pointer_alignment());
  Job::List<std::uint64_t> scalars{std::span(job.scalars)};
  const auto plan = loaded_plan(job, backend, scalars);
  return plan->steps.size() == 1 && plan->steps[0].launches.size() == 1;
}

Outputs run(const graph::Function& function, const transform::Steps& steps,
            std::span<const Stored> destinations, plan::Results results) {
  const runtime::Backend& backend = backend_of(function.device());
  if (function.is_fusable() && !steps.need_cuts())
    return run_fused(function, destinations, backend);
  const Job job(function, destinations, plan::slot_alignment(backend));
  const auto executable = loaded_executable(job, steps, results, backend);
  Outputs outputs;
  with_buffers(owners_of(job), backend, [&] {
    outputs.append(
        run_executable(*executable, backend, pointers_of(job), owners_of(job), job.scalars));
  });
  return outputs;
}

}  // namespace tilery::exec
