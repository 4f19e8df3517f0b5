#include "cuda/backend.h"

#include <fmt/core.h>

#include <array>

#include "core/fail.h"
#include "core/interned.h"
#include "cuda/emit.h"
#include "cuda/gpu.h"
#include "cuda/memory.h"

namespace tilery::cuda {
namespace {

constexpr schedule::Tuning gpu_tuning{.along = {.enough_rows = 1 << 9,
                                                .wanted_states = 1 << 13,
                                                .min_block = 1 << 12,
                                                .min_work = 1 << 16},
                                      .across = {.enough_rows = 1 << 15,
                                                 .wanted_states = 1 << 16,
                                                 .min_block = 256,
                                                 .min_work = 1 << 15},
                                      .min_inner_bytes = 0,
                                      .launch_cost = 1e8,
                                      .byte_cost = 10};

class GpuLaunch final : public runtime::Launch {
 public:
  GpuLaunch(int index, const Geometry& geometry)
      : index_(index),
        code_(emit(geometry)),
        threads_(geometry.threads),
        order_(geometry.order),
        sharing_(geometry.transposition.loads.empty()
                     ? fmt::format("{} for each row", geometry.order.lanes)
                     : fmt::format("tiles of {0} x {0} through panels", geometry.tile_side)) {}

  const std::string& source() const override { return code_.source; }

  std::string geometry(std::span<const std::uint64_t> scalars) const override {
    return fmt::format("{} blocks of {} threads, {}, {}-bit indices", code_.blocks.in(scalars),
                       threads_, sharing_, code_.index_bits);
  }

  schedule::MergeOrder merge_order() const override { return order_; }

  void load() override { function_ = Gpu::get(index_).load_kernel(code_.source); }

  void run(std::span<std::byte* const> buffers,
           std::span<const std::uint64_t> scalars) const override {
    const LaunchShape shape{static_cast<unsigned>(code_.blocks.in(scalars)), threads_,
                            static_cast<unsigned>(code_.shared_bytes.in(scalars))};
    code_.arguments.for_each_report(buffers, scalars, [&](std::byte* place) {
      Gpu::get(index_).fill(place, UINT8_MAX, sizeof(std::uint64_t));
    });
    Gpu::get(index_).launch(*function_, shape, code_.arguments.bind(buffers, scalars));
  }

 private:
  int index_;
  Code code_;
  unsigned threads_;
  schedule::MergeOrder order_;
  std::string sharing_;
  std::shared_ptr<const Function> function_;
};

class GpuBackend final : public runtime::Backend {
 public:
  explicit GpuBackend(int index) : index_(index) {}

  const schedule::Tuning& tuning() const override { return gpu_tuning; }
  int pointer_alignment() const override { return access_bytes; }

  std::vector<std::unique_ptr<runtime::Launch>> lower(
      const schedule::Schedule& schedule) const override {
    std::vector<std::unique_ptr<runtime::Launch>> launches;
    for (const Geometry& geometry : choose_geometry(schedule)) {
      launches.push_back(std::make_unique<GpuLaunch>(index_, geometry));
    }
    return launches;
  }

  bool has_host_memory() const override { return false; }
  bool is_queued() const override { return true; }
  bool needs_alignment() const override { return true; }

  void require() const override { gpu(); }
  std::string description() const override { return gpu().description(); }
  runtime::BufferPtr allocate(std::int64_t bytes) const override { return gpu().allocate(bytes); }
  void upload(void* device, const void* host, std::int64_t bytes) const override {
    gpu().upload(device, host, bytes);
  }
  void download(void* host, const void* device, std::int64_t bytes) const override {
    gpu().download(host, device, bytes);
  }
  void synchronize() const override { gpu().synchronize(); }
  std::unique_ptr<runtime::Stage> make_stage(std::int64_t bytes) const override {
    return cuda::make_stage(gpu().queue(), allocate(bytes));
  }

  void hold_until_done(std::vector<runtime::BufferPtr>&& buffers) const override {
    gpu().held().add(std::move(buffers));
  }
  void limit_held() const override { gpu().held().limit(); }
  std::shared_ptr<const void> lend(runtime::BufferPtr buffer) const override {
    return gpu().memory().lend(std::move(buffer));
  }

  void* stream() const override { return gpu().queue().stream; }
  void on_stream(void* stream, const std::function<void()>& work) const override {
    const Queue::Detour detour(gpu().queue(), static_cast<Stream>(stream));
    work();
  }
  bool is_recording() const override { return gpu().queue().is_recording(); }
  void make_wait(void* other_stream) const override {
    gpu().queue().make_wait(static_cast<Stream>(other_stream));
  }
  void follow_other_libraries() const override {
    if (gpu().queue().follow_all_streams()) return;
    fail<DeviceError>("cannot wait for the other streams of the GPU");
  }

 private:
  Gpu& gpu() const { return Gpu::get(index_); }

  int index_;
};

}  // namespace

const runtime::Backend& backend(int index) {
  static constinit std::array<Interned<std::unique_ptr<GpuBackend>>, max_gpus> all;
  if (index < 0 || index >= max_gpus) {
    fail<DeviceError>("cuda:{}: a GPU's index runs from 0 to {}", index, max_gpus - 1);
  }
  return *all[index].get([&] { return std::make_unique<GpuBackend>(index); });
}

}  // namespace tilery::cuda
