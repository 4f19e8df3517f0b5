#include "cpu/backend.h"

#include <fmt/format.h>

#include <algorithm>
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

constexpr schedule::Tuning cpu_tuning{
    .along = {.enough_rows = 64, .wanted_states = 256, .min_block = 1 << 14, .min_work = 1 << 16},
    .across = {.enough_rows = 1 << 16,
               .wanted_states = 1 << 20,
               .min_block = 256,
               .min_work = 1 << 16},
    .min_inner_bytes = 32,
    .max_run_as_block = 1 << 12,
    .launch_cost = 2e4,
    .byte_cost = 2.5,
    .wrap_cost = 3};

void copy(void* to, const void* from, std::int64_t bytes) {
  constexpr std::int64_t not_worth_supervising = 1 << 16;
  const auto copy_piece = [&](std::int64_t offset, std::int64_t size) {
    std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset,
                size);
  };
  if (bytes <= not_worth_supervising) return copy_piece(0, bytes);
  runtime::copy_in_pieces(bytes, copy_piece);
}

index::Extents domain_of(const Geometry& geometry) {
  index::Extents domain;
  for (const ir::Var var : geometry.schedule.rows())
    domain.push_back(geometry.schedule.kernel.extents[var]);
  return domain;
}

SmallVector<std::int64_t, 8> values_of(const index::Extents& extents,
                                       std::span<const std::uint64_t> scalars) {
  SmallVector<std::int64_t, 8> values;
  for (const Integer& extent : extents) values.push_back(extent.in(scalars));
  return values;
}

Shape plain(const auto& extents) { return {extents.begin(), extents.end()}; }

class CpuLaunch final : public runtime::Launch {
 public:
  explicit CpuLaunch(const Geometry& geometry)
      : code_(emit(geometry)),
        domain_(domain_of(geometry)),
        tile_(geometry.tile),
        order_{.lanes = geometry.lanes,
               .in_batches = geometry.in_strips,
               .sections = geometry.sections},
        lanes_are_along_(geometry.schedule.along.has_value()) {}

  const std::string& source() const override { return code_.source; }

  std::string geometry(std::span<const std::uint64_t> scalars) const override {
    const auto sections =
        order_.sections > 1 ? fmt::format(" in {} sections", order_.sections) : "";
    const tiles::Tiling tiling{plain(values_of(domain_, scalars)),
                               plain(values_of(tile_, scalars))};
    return fmt::format("{} lanes{}{}, {} tiles of {}", order_.lanes,
                       lanes_are_along_ ? " along the reduction" : "", sections, tiling.count(),
                       to_string(tiling.tile));
  }

  schedule::MergeOrder merge_order() const override { return order_; }

  void load() override { function_ = load_kernel(code_.source); }

  void run(std::span<std::byte* const> buffers,
           std::span<const std::uint64_t> scalars) const override {
    const auto words = code_.arguments.bind(buffers, scalars);
    code_.arguments.for_each_report(buffers, scalars, [](std::byte* place) {
      std::memset(place, UINT8_MAX, sizeof(std::uint64_t));
    });
    const auto domain = values_of(domain_, scalars);
    const auto tile = values_of(tile_, scalars);
    const auto task = [&](std::int64_t number) {
      // Every loop has two steps or more, so 64 bits count the points of no more than this.
      std::array<tiles::Piece, 64> box;
      tiles::locate(domain, tile, number, box);
      run_tile(function_.get(), words, box.data(), code_.scratch_bytes.in(scalars));
    };
    runtime::parallel_for(tiles::tile_count(domain, tile), std::cref(task));
  }

 private:
  Code code_;
  index::Extents domain_;
  index::Extents tile_;
  schedule::MergeOrder order_;
  bool lanes_are_along_;
  std::shared_ptr<const void> function_;
};

/// Fills the panels of each tile, and then does the tile. A transposition has no reduction, so the
/// panels have the scratch memory to themselves. It serves only its own extents, being so large.
class PanelLaunch final : public runtime::Launch {
 public:
  PanelLaunch(const Geometry& geometry, Panels panels)
      : fill_(emit(*geometry.fill)),
        rest_(emit(geometry)),
        source_(fill_.source + rest_.source),
        panels_(std::move(panels)),
        tiling_{plain(domain_of(geometry)), plain(geometry.tile)},
        lanes_(geometry.lanes),
        square_width_(geometry.fill->lanes),
        square_height_(tiling_.domain.end()[-2] / domain_of(*geometry.fill).end()[-2]) {}

  const std::string& source() const override { return source_; }

  std::string geometry(std::span<const std::uint64_t> /*scalars*/) const override {
    return fmt::format("{} lanes, {} tiles of {} through panels", lanes_, tiling_.count(),
                       to_string(tiling_.tile));
  }

  schedule::MergeOrder merge_order() const override { return {.lanes = lanes_}; }

  void load() override {
    fill_function_ = load_kernel(fill_.source);
    rest_function_ = load_kernel(rest_.source);
  }

  void run(std::span<std::byte* const> buffers,
           std::span<const std::uint64_t> scalars) const override {
    runtime::parallel_for(tiling_.count(), [&](std::int64_t number) {
      tiles::Box tile(tiling_.tile.size());
      tiling_.locate(number, tile);
      const auto all = panels_.buffers_for(tile, buffers);
      fill_panels(tile, fill_.arguments.bind(all, scalars));
      run_tile(rest_function_.get(), rest_.arguments.bind(all, scalars), tile.data(), 0);
    });
  }

 private:
  /// One column of squares after another, which is along the rows of the operands.
  void fill_panels(tiles::Box box, const ir::Arguments::Words& words) const {
    tiles::Piece& rows = box.end()[-2];
    rows = {rows.offset / square_height_, rows.size / square_height_};
    const auto end = box.back().offset + box.back().size;
    for (auto column = box.back().offset; column < end; column += square_width_) {
      box.back() = {column, std::min(square_width_, end - column)};
      run_tile(fill_function_.get(), words, box.data(), 0);
    }
  }

  Code fill_;
  Code rest_;
  std::string source_;
  Panels panels_;
  tiles::Tiling tiling_;
  int lanes_;
  std::int64_t square_width_;
  std::int64_t square_height_;
  std::shared_ptr<const void> fill_function_;
  std::shared_ptr<const void> rest_function_;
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
  const schedule::Tuning& tuning() const override { return cpu_tuning; }
  int pointer_alignment() const override { return 1; }

  std::vector<std::unique_ptr<runtime::Launch>> lower(
      const schedule::Schedule& schedule) const override {
    std::vector<std::unique_ptr<runtime::Launch>> launches;
    for (const Geometry& geometry : choose_geometry(schedule)) {
      if (geometry.panels) {
        launches.push_back(std::make_unique<PanelLaunch>(geometry, *geometry.panels));
      } else {
        launches.push_back(std::make_unique<CpuLaunch>(geometry));
      }
    }
    return launches;
  }

  bool has_host_memory() const override { return true; }
  bool is_queued() const override { return false; }
  bool needs_alignment() const override { return false; }

  void require() const override {}
  std::string description() const override {
    return fmt::format("{}, {}", host().name, host().instruction_set);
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
