#include "cpu/backend.h"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "cpu/emit.h"
#include "cpu/jit.h"
#include "runtime/host_memory.h"
#include "runtime/immortal.h"
#include "runtime/supervision.h"
#include "runtime/threads.h"
#include "tilery/shape.h"

namespace tilery::cpu {
namespace {

constexpr tiles::Tuning cpu_tuning{
    .along = {.enough_rows = 64, .wanted_states = 256, .min_block = 1 << 14, .min_work = 1 << 16},
    .across = {.enough_rows = 1 << 16,
               .wanted_states = 1 << 20,
               .min_block = 256,
               .min_work = 1 << 16},
    .min_inner_bytes = 32,
    .max_run_as_block = 1 << 12};

void copy(void* to, const void* from, std::int64_t bytes) {
  constexpr std::int64_t not_worth_supervising = 1 << 16;
  const auto copy_piece = [&](std::int64_t offset, std::int64_t size) {
    std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset,
                size);
  };
  if (bytes <= not_worth_supervising) return copy_piece(0, bytes);
  runtime::copy_in_pieces(bytes, copy_piece);
}

class CpuLaunch final : public runtime::Launch {
 public:
  explicit CpuLaunch(const Geometry& geometry)
      : code_(emit(geometry)),
        tiling_(geometry.tiling),
        order_{.lanes = geometry.lanes,
               .in_batches = geometry.in_strips,
               .sections = geometry.sections},
        lanes_are_along_(geometry.schedule.along.has_value()) {}

  const std::string& source() const override { return code_.source; }

  std::string geometry() const override {
    const auto sections =
        order_.sections > 1 ? fmt::format(" in {} sections", order_.sections) : "";
    return fmt::format("{} lanes{}{}, {} tiles of {}", order_.lanes,
                       lanes_are_along_ ? " along the reduction" : "", sections, tiling_.count(),
                       to_string(tiling_.tile));
  }

  tiles::MergeOrder merge_order() const override { return order_; }

  void load() override { function_ = load_kernel(code_.source); }

  void run(std::span<std::byte* const> buffers,
           std::span<const std::uint64_t> scalars) const override {
    const auto words = code_.arguments.bind(buffers, scalars);
    runtime::parallel_for(tiling_.count(), [this, &words](std::int64_t number) {
      // Every loop has two steps or more, so 64 bits count the points of no more than this.
      std::array<tiles::Piece, 64> box;
      tiling_.locate(number, box);
      run_tile(function_.get(), words, box.data(), code_.scratch_bytes);
    });
  }

 private:
  Code code_;
  tiles::Tiling tiling_;
  tiles::MergeOrder order_;
  bool lanes_are_along_;
  std::shared_ptr<const void> function_;
};

class HostStage final : public runtime::Stage {
 public:
  explicit HostStage(std::int64_t bytes) : memory_(runtime::allocate_host(bytes)) {}

  std::byte* host() const override { return memory_->data; }

 private:
  runtime::BufferPtr memory_;
};

class CpuBackend final : public runtime::Backend {
 public:
  const tiles::Tuning& tuning() const override { return cpu_tuning; }
  int pointer_alignment() const override { return 1; }

  std::vector<std::unique_ptr<runtime::Launch>> lower(
      const tiles::Schedule& schedule) const override {
    std::vector<std::unique_ptr<runtime::Launch>> launches;
    for (const Geometry& geometry : choose_geometry(schedule)) {
      launches.push_back(std::make_unique<CpuLaunch>(geometry));
    }
    return launches;
  }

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
