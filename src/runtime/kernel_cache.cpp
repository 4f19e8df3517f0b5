#include "runtime/kernel_cache.h"

#include <chrono>
#include <utility>

#include "runtime/counters.h"
#include "runtime/disk_cache.h"
#include "runtime/fork.h"
#include "tilery/evaluation.h"

namespace tilery::runtime {

KernelCache::KernelCache(Toolchain toolchain, std::size_t capacity)
    : toolchain_(std::move(toolchain)),
      identity_(digest(toolchain_.identity, digest(version()))),
      loaded_(capacity) {}

KernelCache::Kernel KernelCache::get(const std::string& source) {
  const Digest key = digest(source, identity_);
  if (Kernel known = loaded_.find(key)) return known;
  Kernel kernel = build(key, source);
  loaded_.insert(key, kernel);
  return kernel;
}

KernelCache::Kernel KernelCache::find(const std::string& source) {
  return loaded_.find(digest(source, identity_));
}

KernelCache::Kernel KernelCache::build(Digest key, const std::string& source) const {
  const ForkGuard compilers_have_locks;
  const DiskCache disk(cache_directory());
  if (const auto binary = disk.load(key)) {
    ++counters().disk_hits;
    return toolchain_.load(*binary);
  }
  const auto start = std::chrono::steady_clock::now();
  const std::string binary = toolchain_.compile(source);
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  ++counters().compiles;
  counters().compile_nanoseconds += elapsed.count();
  Kernel kernel = toolchain_.load(binary);
  disk.store(key, binary);
  return kernel;
}

}  // namespace tilery::runtime
