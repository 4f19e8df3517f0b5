#include "plan/cost.h"

#include <algorithm>
#include <map>

#include "schedule/layout.h"
#include "tile/tiling.h"

namespace tilery::plan {
namespace {

/// A load that wraps or has guards must look out for its seams.
constexpr double uneven_load_cost = 3;
/// So much stays in a cache from one kernel to the next, where it costs a third.
constexpr double cached_bytes = 1 << 20;

class Accesses {
 public:
  explicit Accesses(const ir::Kernel& kernel) : kernel_(kernel) {
    for (const auto extent : kernel.extents) domain_.push_back({0, extent});
  }

  void add(const ir::Access& access, ir::Type type) {
    const auto [offset, size] = tiles::slice({access.address}, domain_)[0];
    Touched& touched = buffers_.try_emplace(access.buffer, offset, offset, type).first->second;
    touched.begin = std::min(touched.begin, offset);
    touched.end = std::max(touched.end, offset + size);
    touched.places += static_cast<double>(schedule::footprint(kernel_, access));
  }

  double bytes() const {
    double total = 0;
    for (const auto& [buffer, touched] : buffers_) {
      const auto span = static_cast<double>(touched.end - touched.begin);
      total += std::min(touched.places, span) * size_of(touched.type);
    }
    return total;
  }

 private:
  struct Touched {
    std::int64_t begin;
    std::int64_t end;
    ir::Type type;
    double places = 0;
  };

  const ir::Kernel& kernel_;
  tiles::Box domain_;
  std::map<int, Touched> buffers_;
};

double cost_of(const ir::Kernel& kernel, const ir::Value& value) {
  if (!value.reads_memory()) return kernel.cost(value);
  return value.access.guards.empty() && value.access.address.is_affine() ? 1 : uneven_load_cost;
}

}  // namespace

Traffic traffic_of(const ir::Kernel& kernel) {
  Accesses reads(kernel);
  Accesses writes(kernel);
  for (const ir::Value& value : kernel.values) {
    if (value.kind == ir::Value::Kind::load) reads.add(value.access, value.type);
  }
  for (const ir::Store& store : kernel.stores) {
    writes.add(store.access, kernel.values[store.value].type);
  }
  return {reads.bytes(), writes.bytes()};
}

double cost_of(const Plan& plan, const schedule::Tuning& tuning) {
  double total = 0;
  for (const Step& step : plan.steps) {
    const ir::Kernel& kernel = step.schedule.kernel;
    const auto points = [&](const index::VarSet& variables) {
      double count = 1;
      for (std::size_t var = 0; var < kernel.extents.size(); ++var) {
        if (variables[var]) count *= static_cast<double>(kernel.extents[var]);
      }
      return count;
    };
    double arithmetic = 0;
    for (const ir::Value& value : kernel.values)
      arithmetic += cost_of(kernel, value) * points(value.variables);
    for (const ir::Reduction& reduction : kernel.reductions) {
      arithmetic += scalar::cost(reduction.reducer->merge) *
                    points(reduction.variables | index::set_of(reduction.loops));
    }
    // A device computes while it waits for memory.
    const auto [read, written] = traffic_of(kernel);
    const double bytes = read + written;
    const double memory = bytes * tuning.byte_cost / (bytes <= cached_bytes ? 3 : 1);
    total += tuning.launch_cost + std::max(arithmetic, memory);
  }
  return total;
}

}  // namespace tilery::plan
