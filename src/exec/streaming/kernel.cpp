#include "exec/streaming/kernel.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "core/interned.h"
#include "runtime/counters.h"
#include "runtime/recent.h"
#include "schedule/layout.h"
#include "schedule/part.h"

namespace tilery::exec {
namespace {

std::string operation_of(const ir::Kernel& kernel) {
  std::set<std::string> reductions;
  for (const ir::Reduction& reduction : kernel.reductions) {
    reductions.insert(fmt::format("{} over {} elements", reduction.reducer->name,
                                  kernel.points(reduction.loops)));
  }
  if (reductions.empty()) return "an elementwise expression";
  return fmt::to_string(fmt::join(reductions, " with "));
}

struct LoadedPart {
  /// It is held so that no other takes its address.
  std::shared_ptr<const schedule::Schedule> whole;
  std::vector<std::unique_ptr<runtime::Launch>> launches;
};

/// The whole, and all that `part_of` changes.
using PartKey = std::tuple<const schedule::Schedule*, index::Extents, std::vector<ir::Access>,
                           std::vector<std::pair<ir::Value::Kind, std::uint64_t>>>;

PartKey key_of(const schedule::Schedule& whole, const ir::Kernel& part) {
  PartKey key{&whole, part.extents, {}, {}};
  auto& [address, extents, accesses, kinds] = key;
  for (const ir::Value& value : part.values) {
    accesses.push_back(value.access);
    kinds.emplace_back(value.kind, value.bits);
  }
  for (const ir::Store& store : part.stores) accesses.push_back(store.access);
  return key;
}

/// Most tiles differ only in their pointers, and writing a tile's code may take as long as running
/// it.
std::shared_ptr<const LoadedPart> loaded_part(
    const runtime::Backend& backend, const std::shared_ptr<const schedule::Schedule>& whole,
    const schedule::MergeOrder& order, const tiles::Tile& tile) {
  using Cache = runtime::Recent<PartKey, LoadedPart>;
  constexpr std::size_t capacity = 64;
  static constinit Interned<std::unique_ptr<Cache>> interned;
  const auto& cache = interned.get([&] { return std::make_unique<Cache>(capacity); });

  schedule::Schedule part = schedule::part_of(*whole, tile);
  PartKey key = key_of(*whole, part.kernel);
  if (auto known = cache->find(key)) return known;
  if (!part.kernel.reductions.empty()) part.order = order;
  const auto loaded = std::make_shared<LoadedPart>(LoadedPart{whole, backend.lower(part)});
  for (const auto& launch : loaded->launches) launch->load();
  cache->insert(std::move(key), loaded);
  return loaded;
}

}  // namespace

Sweep sweep_of(const runtime::Backend& backend, std::shared_ptr<const schedule::Schedule> whole,
               const schedule::MergeOrder& order, std::span<const std::uint64_t> scalars) {
  const ir::Kernel& kernel = whole->kernel;
  Sweep sweep{.operation = operation_of(kernel),
              .footprint = schedule::footprint_of(kernel),
              .work = static_cast<double>(schedule::work(kernel))};
  sweep.launch = [&backend, whole = std::move(whole), order,
                  scalars = std::vector(scalars.begin(), scalars.end())](
                     const tiles::Tile& tile, std::span<std::byte* const> pointers) {
    const auto part = loaded_part(backend, whole, order, tile);
    for (const auto& launch : part->launches) {
      launch->run(pointers, scalars);
      ++runtime::counters().launches;
    }
  };
  return sweep;
}

}  // namespace tilery::exec
