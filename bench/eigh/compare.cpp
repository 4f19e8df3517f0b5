#include "compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "check.h"
#include "host.h"
#include "inputs.h"
#include "tilery/creation.h"
#include "tilery/evaluation.h"

namespace tilery::bench {
namespace {

// Errors, in units of n·eps.
constexpr double tolerance = 4;
constexpr double peer_tolerance = 200;
/// A peer this many times slower than another is not timed with care.
constexpr double hopeless_ratio = 4;
constexpr double unlimited = std::numeric_limits<double>::infinity();

class Ours final : public Solver {
 public:
  Ours(Tensor input, linalg::EighMethod method, bool wants_vectors)
      : input_(std::move(input)), options_{.method = method}, wants_vectors_(wants_vectors) {}

  void run(int calls) override {
    for (int i = 0; i < calls; ++i) {
      result_ = {};
      if (wants_vectors_) {
        result_ = linalg::eigh(input_, options_);
      } else {
        result_.eigenvalues = linalg::eigvalsh(input_, options_);
      }
      eval(result_.eigenvalues, result_.eigenvectors);
    }
    synchronize(input_.device());
  }

  Outputs outputs() const override {
    return {result_.eigenvalues.data(), wants_vectors_ ? result_.eigenvectors.data() : nullptr,
            false};
  }

 private:
  Tensor input_;
  linalg::EighOptions options_;
  bool wants_vectors_;
  linalg::EighResult result_;
};

double require(double error, double allowed) {
  if (error > allowed) throw std::runtime_error(fmt::format("the error is {:.3g} n·eps", error));
  return error;
}

/// Tilery's eigenvalues, for which its vectors vouch.
Spectra proven_values(const Matrices& kind, const Tensor& input, linalg::EighMethod method) {
  Ours ours(input, method, true);
  ours.run(1);
  require(error_of_vectors(kind, ours.outputs(), input.device()), tolerance);
  Spectra values = sample_values(kind, ours.outputs(), input.device());
  if (!std::ranges::all_of(values, std::ranges::is_sorted))
    throw std::runtime_error("the eigenvalues do not ascend");
  return values;
}

double time_one_warm_call(Solver& solver) {
  solver.prepare(1);
  solver.run(1);
  solver.prepare(1);
  return time_call([&] { solver.run(1); });
}

/// On a GPU, short calls run back to back for a few milliseconds, so that launches overlap the
/// work.
double time_solver(Solver& solver, Device device, double hopeless_seconds) {
  int calls = 1;
  if (device.is_cuda()) {
    const double once = time_one_warm_call(solver);
    if (once > hopeless_seconds) return once;
    calls = static_cast<int>(std::min(std::ceil(3e-3 / once), 50.0));
  }
  const auto median_over = [&](double seconds) {
    return median_seconds([&] { solver.run(calls); },
                          {.prepare = [&] { solver.prepare(calls); }, .enough_seconds = seconds});
  };
  // Meanwhile the cores reach their speed, and the idle threads of whoever ran last stop spinning.
  if (!device.is_cuda()) median_over(0.15);
  return median_over(device.is_cuda() ? 0.05 : 0.1) / calls;
}

/// On the CPU time is proportional to the batch, so a part of it shows which peers are hopeless.
std::optional<double> time_if_hopeless(const Peer& peer, Matrices input, double hopeless_seconds) {
  if (hopeless_seconds == unlimited) return {};
  const auto whole = static_cast<double>(input.count);
  input.count = std::min(input.count, std::max<std::int64_t>(input.count / 16, thread_count()));
  const double seconds =
      time_one_warm_call(*peer.set_up(input)) * whole / static_cast<double>(input.count);
  return seconds > hopeless_seconds ? std::optional(seconds) : std::nullopt;
}

}  // namespace

Comparison compare(Matrices kind, Device device, linalg::EighMethod method,
                   const std::vector<Peer>& peers) {
  const auto host = make_matrices(kind);
  kind.data = host.get();
  const Tensor input = asarray(host.get(), kind.count * kind.n * kind.n, kind.dtype,
                               {kind.count, kind.n, kind.n}, {.device = device});
  Matrices on_device = kind;
  on_device.data = input.data();
  const Spectra values = proven_values(kind, input, method);
  const auto measure = [&](Solver& solver, double hopeless_seconds, double allowed) -> Measurement {
    const double seconds = time_solver(solver, device, hopeless_seconds);
    const Outputs outputs = solver.outputs();
    const double error =
        std::max(error_of_values(kind, values, sample_values(kind, outputs, device)),
                 kind.wants_vectors ? error_of_vectors(kind, outputs, device) : 0);
    return {seconds, require(error, allowed)};
  };

  Comparison result;
  Ours ours(input, method, kind.wants_vectors);
  result.ours = measure(ours, unlimited, tolerance);

  double best = unlimited;
  for (const Peer& peer : peers) {
    auto& theirs = result.peers.emplace_back();
    if (!peer.takes(kind)) continue;
    try {
      const double hopeless = peer.is_rough ? unlimited : hopeless_ratio * best;
      if (const auto seconds =
              device.is_cuda() ? std::nullopt : time_if_hopeless(peer, on_device, hopeless)) {
        theirs = {*seconds};
        continue;
      }
      theirs =
          measure(*peer.set_up(on_device), hopeless, peer.is_rough ? unlimited : peer_tolerance);
      if (peer.is_rough) continue;
      best = std::min(best, theirs->seconds);
      auto& speed_up = peer.is_device_function ? result.over_device_functions : result.speed_up;
      speed_up = std::min(speed_up.value_or(unlimited), theirs->seconds / result.ours.seconds);
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "{} is left out for n = {}, {}: {}\n", peer.name, kind.n, name(kind.dtype),
                 error.what());
    }
  }
  return result;
}

}  // namespace tilery::bench
