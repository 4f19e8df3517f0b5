#include "module.h"

#include "tilery/mpi.h"

namespace tilery::cli {
namespace {

struct WorldTeam : MpiTeam {
  ~WorldTeam() override { MPI_Finalize(); }
};

}  // namespace

// MPI's own error handler ends the job if one of these calls fails.
void tilery_join_world(World& world) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  world.team = std::make_unique<WorldTeam>();
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &world.local_rank);
  MPI_Comm_free(&host);
}

}  // namespace tilery::cli
