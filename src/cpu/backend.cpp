#include "cpu/backend.h"

#include <fmt/format.h>

#include <cstring>

#include "cpu/jit.h"
#include "cpu/launch.h"
#include "runtime/host_memory.h"
#include "runtime/immortal.h"
#include "runtime/supervision.h"

namespace tilery::cpu {
namespace {

constexpr schedule::Tuning cpu_tuning{
    .along = {.enough_rows = 64, .wanted_states = 256, .min_block = 1 << 14, .min_work = 1 << 16},
    .across = {.enough_rows = 1 << 16,
               .wanted_states = 1 << 20,
               .min_block = 256,
               .min_work = 1 << 16},
    .min_inner_bytes = 32,
    .max_run_as_block = 1 << 12,
    .launch_cost = 2e4,
    .byte_cost = 2.5};

void copy(void* to, const void* from, std::int64_t bytes) {
  constexpr std::int64_t not_worth_supervising = 1 << 16;
  const auto copy_piece = [&](std::int64_t offset, std::int64_t size) {
    std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset,
                size);
  };
  if (bytes <= not_worth_supervising) return copy_piece(0, bytes);
  runtime::copy_in_pieces(bytes, copy_piece);
}

class HostStage final : public runtime::Stage {
 public:
  explicit HostStage(std::int64_t bytes) : memory_(runtime::allocate_host(bytes)) {}

  std::byte* host() const override { return memory_->data; }

 private:
  runtime::BufferPtr memory_;
};

class CpuBackend final : public runtime::Backend {
 public:
  const schedule::Tuning& tuning() const override { return cpu_tuning; }
  int pointer_alignment() const override { return 1; }

  std::vector<std::unique_ptr<runtime::Launch>> lower(
      const schedule::Schedule& schedule) const override {
    std::vector<std::unique_ptr<runtime::Launch>> launches;
    for (const Geometry& geometry : choose_geometry(schedule)) {
      launches.push_back(make_launch(geometry));
    }
    return launches;
  }

  bool has_host_memory() const override { return true; }
  bool is_queued() const override { return false; }
  bool needs_alignment() const override { return false; }

  void require() const override {}
  std::string description() const override {
    const int bytes = host().vector_bytes;
    const auto* below_avx512 = bytes == 32 ? "AVX2" : "SSE2";
    return fmt::format("{}, {}", host().name, bytes == 64 ? "AVX-512" : below_avx512);
  }
  runtime::BufferPtr allocate(std::int64_t bytes) const override {
    return runtime::allocate_host(bytes);
  }
  void upload(void* device, const void* host, std::int64_t bytes) const override {
    copy(device, host, bytes);
  }
  void download(void* host, const void* device, std::int64_t bytes) const override {
    copy(host, device, bytes);
  }
  void synchronize() const override {}
  std::unique_ptr<runtime::Stage> make_stage(std::int64_t bytes) const override {
    return std::make_unique<HostStage>(bytes);
  }
};

}  // namespace

const runtime::Backend& backend() {
  static constinit runtime::Immortal<CpuBackend> instance;
  return instance.value;
}

}  // namespace tilery::cpu
