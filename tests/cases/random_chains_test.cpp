#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "cases/random_program.h"
#include "support/devices.h"

// TILERY_TEST_SCALE=20 runs twenty times as many seeds. TILERY_TEST_SEED=7 runs only that one, and
// prints it. TILERY_TEST_FIRST_SEED moves the range.
namespace tilery::test {
namespace {

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoi(text);
}

class RandomChains : public OnDevice {
 protected:
  /// Within the least power of two from `limit` on that the program fits.
  static std::string run_streamed(RandomProgram& program, int seed, std::int64_t size,
                                  std::int64_t limit) {
    const std::string file = testing::TempDir() + "tilery-chain-" + std::to_string(getpid());
    for (;; limit *= 2) {
      program = RandomProgram(seed, size, Device::cpu(), file);
      try {
        const Streaming scope({limit, device(), testing::TempDir()});
        const std::string problem = program.run();
        std::filesystem::remove(file);
        return problem;
      } catch (const MemoryError&) {
        if (limit > 1000 * size) throw;
      }
    }
  }

  static void check_seeds(int count, std::int64_t size, std::optional<std::int64_t> limit = {}) {
    const int only = setting("TILERY_TEST_SEED", -1);
    const int first = only >= 0 ? only : setting("TILERY_TEST_FIRST_SEED", 0);
    const int end = first + (only >= 0 ? 1 : count * setting("TILERY_TEST_SCALE", 1));
    for (int seed = first; seed < end; ++seed) {
      RandomProgram program(seed, size, device());
      std::string problem;
      try {
        problem = limit ? run_streamed(program, seed, size, *limit) : program.run();
      } catch (const std::exception& error) {
        problem = std::string("threw: ") + error.what();
      }
      if (only >= 0) std::cout << program.listing();
      if (!problem.empty())
        ADD_FAILURE() << "seed " << seed << "\n" << program.listing() << problem;
    }
  }
};
TILERY_ON_EACH_DEVICE(RandomChains);

TEST_P(RandomChains, SmallAndEmpty) { check_seeds(200, 0); }
TEST_P(RandomChains, Medium) { check_seeds(66, 100'000); }
TEST_P(RandomChains, Large) { check_seeds(11, 1'000'000); }
TEST_P(RandomChains, Streamed) { check_seeds(30, 20'000, 16'384); }

}  // namespace
}  // namespace tilery::test
