#include "ranks.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tilery/error.h"

namespace tilery::cli {
namespace {

/// Of Open MPI, of MPICH and its kin, and of srun.
constexpr const char* size_variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};

/// Other steps are counts of bytes.
constexpr std::uint64_t last_step = ~std::uint64_t{0};

constexpr const char* disagreement = "the ranks differ in their arguments or their files' shapes";

World join_world(const char* variable, int size) {
  const auto failure = [&](const std::string& cause) {
    return Error(fmt::format("{} is {}, but {}; unset it to run alone", variable, size, cause));
  };
  void* module = dlopen("libtilery_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = module ? dlsym(module, "tilery_join_world") : nullptr;
  if (!entry) throw failure(fmt::format("this tilery has no MPI support ({})", dlerror()));
  World world;
  reinterpret_cast<decltype(&tilery_join_world)>(entry)(world);
  if (world.team->size() != size) {
    throw failure(fmt::format("the MPI that tilery was built with sees {} rank{}",
                              world.team->size(), world.team->size() == 1 ? "" : "s"));
  }
  return world;
}

}  // namespace

std::shared_ptr<Ranks> Ranks::join(const std::vector<std::string>& arguments) {
  const auto variable = std::ranges::find_if(size_variables, std::getenv);
  if (variable == std::end(size_variables)) return nullptr;
  const int size = std::atoi(std::getenv(*variable));
  if (size <= 1) return nullptr;

  const auto command = std::hash<std::string>()(fmt::to_string(fmt::join(arguments, "\n")));
  auto ranks = std::make_shared<Ranks>(join_world(*variable, size), command);
  if (ranks->rank() != 0 && !std::freopen("/dev/null", "w", stdout)) {
    throw FileError("cannot open /dev/null");
  }
  return ranks;
}

void Ranks::meet(std::uint64_t step, bool has_error) {
  if (has_failed()) return;
  // A word and its complement share no bit after the or, unless two ranks gave different words.
  const std::uint64_t word = command_ ^ step;
  std::vector<std::uint64_t> words(size() + 2);
  words[0] = word;
  words[1] = ~word;
  const auto has_errors = std::span(words).subspan(2);
  has_errors[rank()] = has_error ? 1 : 0;
  world_.team->combine(std::as_writable_bytes(std::span(words)));

  errors_ = static_cast<int>(std::ranges::count(has_errors, 1));
  if (errors_ > 0) {
    reporter_ = static_cast<int>(std::ranges::find(has_errors, 1) - has_errors.begin());
  } else if ((words[0] & words[1]) != 0) {
    reporter_ = 0;
  }
}

void Ranks::combine(std::span<std::byte> bytes) {
  meet(bytes.size(), false);
  if (has_failed()) throw Error("another rank failed");
  world_.team->combine(bytes);
}

std::optional<std::string> Ranks::finish(const std::optional<std::string>& error) {
  meet(last_step, error.has_value());
  if (reporter_ != rank()) return {};
  if (errors_ == 0) return disagreement;
  return errors_ == size() ? *error : fmt::format("rank {}: {}", rank(), *error);
}

Device Ranks::spread(Device device) const {
  if (!device.is_cuda() || !is_available(device)) return device;
  int count = device.index() + 1;
  while (is_available(Device::cuda(count))) ++count;
  return Device::cuda((device.index() + world_.local_rank) % count);
}

}  // namespace tilery::cli
