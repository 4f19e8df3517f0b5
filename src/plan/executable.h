#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "plan/lowering.h"
#include "plan/plan.h"
#include "transform/steps.h"

namespace tilery::plan {

/// A tensor in the memory of an executable.
struct Operand {
  graph::Type type;
  Place first;
  Strides strides;
};

/// A fusable function of planned memory.
struct FusedJob {
  FusedJob(graph::Function function, std::vector<graph::Stored> destinations, int alignment)
      : function(std::move(function)),
        destinations(std::move(destinations)),
        job(this->function, this->destinations, alignment) {}

  graph::Function function;
  std::vector<graph::Stored> destinations;
  Job job;
};

/// Runs generated kernels.
struct Fused {
  /// In a branch, which may never be taken, there is only the job to plan.
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<const FusedJob> unplanned;
  std::vector<Place> buffers;
  std::vector<std::uint64_t> scalars;
  /// The scalars that are those of the whole job instead: the number here, and the number there.
  std::vector<std::pair<int, int>> passed_scalars;

  /// For the scalars of the whole job.
  Job::List<std::uint64_t> scalars_given(std::span<const std::uint64_t> passed) const;
};

struct LibraryKernel {
  std::string_view name;
  std::function<void(const Frame&)> run;
};

/// Goes on at stage `end` if the bool at `condition` is `when`, or if there is no condition.
struct Skip {
  Place condition{};
  bool when = false;
  std::size_t end = 0;
};

/// Lets `slot` begin at a place in another.
struct Share {
  int slot = 0;
  Place from;
};

/// Runs the stages from `begin`, which is the next, to `end` for some rounds. What its own stage
/// releases is needed until the last of them.
struct Repeat {
  /// An int64 that lies at a place, or else is a scalar of the whole job, or else is known.
  struct Count {
    Place place{};
    int scalar = -1;
    std::int64_t known = 0;
  };

  Count count{};
  /// The count is divided by this. The rounds are the quotient, or else the remainder.
  std::int64_t divisor = 1;
  bool takes_remainder = false;
  /// If there is one, it takes the place of the count: rounds follow while the bool there is true.
  Place condition{};
  std::size_t begin = 0;
  std::size_t end = 0;

  /// Calls `round` for each. `read(host, place, bytes)` copies from the executable's memory.
  void run(std::span<const std::uint64_t> scalars, const auto& read, const auto& round) const {
    if (condition.slot >= 0) {
      for (bool holds = false; read(&holds, condition, 1), holds;) round();
      return;
    }
    auto steps = count.scalar >= 0 ? static_cast<std::int64_t>(scalars[count.scalar]) : count.known;
    if (count.place.slot >= 0) read(&steps, count.place, sizeof steps);
    for (auto left = takes_remainder ? steps % divisor : steps / divisor; left > 0; --left) round();
  }
};

/// Has two slots of one size exchange their memory.
struct Swap {
  int first = 0;
  int second = 0;
};

/// Stands for all stages of a call where it is streamed.
struct StreamedCall {
  graph::OperatorPtr op;
  /// Those that are empty, and results that nothing reads, have no place.
  std::vector<Operand> operands{};
  std::vector<Operand> results{};
  /// Nothing for a call that runs whole, on the host.
  std::optional<Shape> batch{};
  /// What it allocates for the whole batch, beside the results that have a place.
  std::int64_t working_bytes = 0;

  /// The call on a `part` of its batch. `places` has one for each operand that has a place here.
  graph::Function function_of(const Shape& part, Device device,
                              std::span<const graph::Stored> places) const;
};

struct Stage {
  using Action = std::variant<Fused, LibraryKernel, Skip, Share, Repeat, Swap, StreamedCall>;

  Action action;
  /// The slots to allocate before it, and those that nothing after it needs.
  std::vector<int> allocated{};
  std::vector<int> released{};
  /// Whether it changes an argument, so that a stop would lose that.
  bool overwrites_argument = false;
  /// For `explain`: the calls that begin here.
  std::string heading{};
};

/// What to run for a function that needs more than one fused plan.
struct Executable {
  std::vector<Stage> stages;
  /// The first slots are the buffers of the job. They, and those that are shared, have 0.
  std::vector<std::int64_t> slot_bytes;
  /// The slots that lie in a result's destination from the start.
  std::vector<Share> placed;
  /// For each result that has no destination.
  std::vector<Operand> results;
};

/// Where the results go that have no destination.
enum class Results : std::uint8_t {
  anywhere,  ///< with any strides, and perhaps in each other's memory
  apart,     ///< each row-major in memory of its own
  in_place,  ///< there is a destination: the memory of an argument that nothing else needs
  unmoved,   ///< to learn their layouts: where they lie if that is dense, even in an argument
};

struct Target {
  const runtime::Backend& backend;
  /// Gives the plan of a fused stage. Without it, none is planned.
  std::function<std::shared_ptr<const Plan>(const Job&)> plan_of;
  /// Where the kernels run, if they are streamed.
  std::optional<Device> streamed_on{};
  bool is_explained = false;
};

/// A job for an executable needs at least this, so that `Place::is_aligned_to` can tell.
inline constexpr int min_slot_alignment = 16;
inline int slot_alignment(const runtime::Backend& backend) {
  return std::max(backend.pointer_alignment(), min_slot_alignment);
}

/// Needs no device, and runs nothing.
Executable make_executable(const Job& job, const transform::Steps& steps, Results results,
                           const Target& target);

/// Equal keys mean equal executables.
Key executable_key(const Job& job, const transform::Steps& steps, Results results);

/// The text of `explain`, for a function whose results go anywhere.
std::string explain(const graph::Function& function, const runtime::Backend& backend,
                    std::optional<Device> streamed_on, bool with_code);

}  // namespace tilery::plan
