#include "compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "check.h"
#include "host.h"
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

/// Entries are uniform in [-1, 1).
template <class Real>
Tensor random_matrices(const Matrices& kind, Device device, std::shared_ptr<void>& host) {
  const std::int64_t n = kind.n;
  const int parts = kind.is_complex() ? 2 : 1;
  host = allocate_pages(kind.count * kind.matrix_bytes());
  std::uint64_t state = 1;
  for (std::int64_t m = 0; m < kind.count; ++m) {
    Real* a = static_cast<Real*>(host.get()) + m * n * n * parts;
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j <= i; ++j) {
        for (int part = 0; part < parts; ++part) {
          state = state * 6364136223846793005U + 1442695040888963407U;
          const auto x = static_cast<Real>(static_cast<std::int64_t>(state) * 0x1p-63);
          a[(i * n + j) * parts + part] = x;
          a[(j * n + i) * parts + part] = part == 0 ? x : i == j ? 0 : -x;
        }
      }
    }
  }
  return asarray(host.get(), kind.count * n * n, kind.dtype, {kind.count, n, n},
                 {.device = device});
}

class Ours final : public Solver {
 public:
  Ours(Tensor input, linalg::EighMethod method) : input_(std::move(input)), method_(method) {}

  void run(int calls) override {
    for (int i = 0; i < calls; ++i) {
      result_ = {};
      result_ = linalg::eigh(input_, {.method = method_});
    }
    synchronize(input_.device());
  }

  Outputs outputs() const override {
    return {result_.eigenvalues.data(), result_.eigenvectors.data(), false};
  }

 private:
  Tensor input_;
  linalg::EighMethod method_;
  linalg::EighResult result_;
};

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
  std::shared_ptr<void> host;
  const Tensor input = kind.is_single() ? random_matrices<float>(kind, device, host)
                                        : random_matrices<double>(kind, device, host);
  kind.data = host.get();
  Matrices on_device = kind;
  on_device.data = input.data();

  Comparison result;
  Ours ours(input, method);
  result.seconds = time_solver(ours, device, unlimited);
  const auto values = check_sample(kind, ours.outputs(), device, tolerance);

  double best = unlimited;
  for (const Peer& peer : peers) {
    auto& seconds = result.peer_seconds.emplace_back();
    try {
      if (!device.is_cuda()) seconds = time_if_hopeless(peer, on_device, hopeless_ratio * best);
      if (seconds) continue;
      const auto solver = peer.set_up(on_device);
      const double taken = time_solver(*solver, device, hopeless_ratio * best);
      const auto theirs = check_sample(kind, solver->outputs(), device, peer_tolerance);
      check_agreement(kind, values, theirs, peer_tolerance);
      seconds = taken;
      best = std::min(best, taken);
      result.speed_up = best / result.seconds;
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "{} is left out for n = {}, {}: {}\n", peer.name, kind.n, name(kind.dtype),
                 error.what());
    }
  }
  return result;
}

}  // namespace tilery::bench
