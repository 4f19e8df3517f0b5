// Stream compaction by a scan. nvcc takes the kernel as it is; here it runs on the CPU.
#include <tilery/kernel/collectives.h>
#include <tilery/kernel/cpu/launch.h>

#include <cstdio>
#include <vector>

namespace tk = tilery::kernel;

TILERY_KERNEL void keep_primes(int* primes, int* count) {
  const tk::WorkGroup group;
  const int number = group.rank();
  int is_prime = number >= 2 ? 1 : 0;
  for (int factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) is_prime = 0;
  }
  const int place = tk::exclusive_scan_over_group(group, is_prime, tk::Plus{});
  if (is_prime == 1) primes[place] = number;
  if (number == group.size() - 1) *count = place + is_prime;
}

int main() {
  std::vector<int> primes(40);
  int count = 0;
  tk::launch_on_cpu({.group_size = 40, .seed = 1}, keep_primes, primes.data(), &count);
  for (int i = 0; i < count; ++i) std::printf("%d%c", primes[i], i + 1 < count ? ' ' : '\n');
}
