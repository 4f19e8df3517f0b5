#include "inputs.h"

#include <algorithm>
#include <cstring>

#include "host.h"
#include "linalg/matrices.h"

namespace tilery::bench {

std::shared_ptr<void> make_matrices(const Matrices& kind) {
  // Matrices repeat after about so many entries, which is more than a branch predictor learns.
  constexpr std::int64_t fresh_entries = 1 << 20;
  const auto rounds = fresh_entries / kind.n / kind.n / std::ssize(spectra) + 1;
  const auto period = std::min(kind.count, rounds * std::ssize(spectra));
  std::mt19937 random(1);
  test::Matrices fresh{kind.n};
  for (std::int64_t i = 0; i < period; ++i) {
    const char* const spectrum = spectra[i % spectra.size()];
    fresh.add(spectrum, test::of_kind(spectrum, kind.n, kind.dtype, random));
  }
  const Tensor rounded = fresh.tensor(kind.dtype, Device::cpu());
  auto all = allocate_pages(kind.count * kind.matrix_bytes());
  for (std::int64_t first = 0; first < kind.count; first += period) {
    std::memcpy(static_cast<std::byte*>(all.get()) + first * kind.matrix_bytes(), rounded.data(),
                std::min(period, kind.count - first) * kind.matrix_bytes());
  }
  return all;
}

}  // namespace tilery::bench
