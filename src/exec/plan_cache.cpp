#include "exec/plan_cache.h"

#include <algorithm>

#include "core/interned.h"
#include "exec/tape.h"
#include "runtime/counters.h"
#include "runtime/recent.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

/// Each caller has a cache of its own.
template <class T>
std::shared_ptr<const T> cached(plan::Key key, const runtime::Backend& backend, const auto& suits,
                                const auto& make) {
  using Cache = runtime::Recent<plan::Key, T>;
  // A triangular loop has an executable for each length.
  constexpr std::size_t capacity = std::same_as<T, plan::Executable> ? 2048 : 256;
  static constinit Interned<std::unique_ptr<Cache>> interned;
  const auto& cache = interned.get([&] { return std::make_unique<Cache>(capacity); });
  key.words.push_back(reinterpret_cast<std::intptr_t>(&backend));
  if (auto known = cache->find(key, [&](const auto& held) { return suits(*held); })) {
    ++runtime::counters().plan_hits;
    return known;
  }
  ++runtime::counters().plans;
  auto made = std::make_shared<const T>(make());
  cache->insert(std::move(key), made);
  return made;
}

}  // namespace

std::shared_ptr<const plan::Plan> loaded_plan(const plan::Job& job, const runtime::Backend& backend,
                                              plan::Job::List<std::uint64_t>& scalars) {
  plan::Lengths lengths;
  const auto serves = [&](const plan::Plan& plan) {
    return plan.formulas.evaluate(lengths, scalars);
  };
  return cached<plan::Plan>(job.key(&lengths), backend, serves, [&] {
    plan::Plan made = plan::make_plan(job, backend, lengths);
    serves(made);
    for (plan::Step& step : made.steps) {
      for (const auto& launch : step.launches) {
        runtime::allow_interruption();
        launch->load();
      }
    }
    return made;
  });
}

std::shared_ptr<const plan::Plan> plan_in_tiles(const plan::Job& job,
                                                const runtime::Backend& backend) {
  return cached<plan::Plan>(
      job.key(), backend, [](const auto&) { return true; },
      [&] { return plan::make_plan(job, backend, plan::Sweep::in_tiles); });
}

plan::Executable load_executable(const plan::Job& job, const transform::Steps& steps,
                                 plan::Results results, const runtime::Backend& backend) {
  const tape::Off planning;
  const auto plan_of = [&](const plan::Job& stage) {
    plan::Job::List<std::uint64_t> scalars{std::span(stage.scalars)};
    return loaded_plan(stage, backend, scalars);
  };
  return plan::make_executable(job, steps, results, {backend, plan_of});
}

std::shared_ptr<const plan::Executable> loaded_executable(const plan::Job& job,
                                                          const transform::Steps& steps,
                                                          plan::Results results,
                                                          const runtime::Backend& backend) {
  const auto make = [&] { return load_executable(job, steps, results, backend); };
  if (job.function.runs_users_code()) {
    return std::make_shared<const plan::Executable>(make());
  }
  return cached<plan::Executable>(
      plan::executable_key(job, steps, results), backend, [](const auto&) { return true; }, make);
}

}  // namespace tilery::exec
