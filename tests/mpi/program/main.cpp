// Run by tests/cli/mpi_test.cpp on five ranks, which form teams of two and three.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "tilery/mpi.h"
#include "tilery/tilery.h"

namespace ty = tilery;

namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

void check_a_long_exchange(ty::Team& team) {
  std::vector<std::byte> bytes((9 << 20) + 1);
  const auto value = [](std::size_t i) { return static_cast<std::byte>(i % 251); };
  for (std::size_t i = team.rank(); i < bytes.size(); i += team.size()) bytes[i] = value(i);
  team.combine(bytes);
  for (std::size_t i = 0; i < bytes.size(); ++i) require(bytes[i] == value(i), "a byte is lost");
}

void check_shared_work(MPI_Comm communicator, const std::string& folder) {
  const auto team = std::make_shared<ty::MpiTeam>(communicator);
  check_a_long_exchange(*team);

  const auto x = ty::sin(ty::reshape(ty::arange(1201.0 * 997), {1201, 997}));
  ty::eval(x);
  const auto centred = [&] { return x - ty::mean(x, {.axes = {0}}); };
  const auto expected = centred().to_vector<double>();
  const auto expected_sum = ty::sum(x).item<double>();

  const auto path = folder + "/" + std::to_string(team->size()) + ".npy";
  {
    const ty::Streaming scope({.memory_limit = 1 << 20, .scratch_folder = folder, .team = team});
    require(ty::sum(x).item<double>() == expected_sum, "the sum differs");
    require(centred().to_vector<double>() == expected, "the values differ");
    ty::save(path, centred());
  }
  require(ty::load(path).to_vector<double>() == expected, "the file differs");
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  try {
    check_shared_work(half, argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Comm_free(&half);
  MPI_Finalize();
}
