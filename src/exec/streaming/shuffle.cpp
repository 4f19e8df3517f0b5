#include "exec/streaming/shuffle.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/checked.h"
#include "exec/devices.h"
#include "exec/streaming/kernel.h"
#include "exec/streaming/team.h"
#include "exec/streaming/transfer.h"
#include "index/extremes.h"
#include "index/range.h"
#include "ir/builder.h"
#include "runtime/host_memory.h"
#include "runtime/mapping.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"

namespace tilery::exec {
namespace {

/// A *segment* is what one chunk asks of one window. This many points are worth its system calls.
constexpr std::int64_t long_segment = 1 << 13;
constexpr std::int64_t min_window_bytes = 2 << 20;
/// Places in a window and in a chunk have 32 bits.
constexpr std::int64_t max_shuffle_room = 1 << 30;
constexpr double shuffled_point_cost = 256;
constexpr double segment_cost = 32768;

/// How the points are cut into chunks, and the source into windows.
struct Division {
  Division(const Scope& scope, const Shuffle& shuffle, std::int64_t source_bytes) {
    const auto room = std::min(scope.tile_limits(0).max_bytes, max_shuffle_room);
    // An address, a slot and a place.
    const int point_bytes = 8 + std::max(shuffle.value_bytes, 4) + 4;
    chunk_points = std::clamp<std::int64_t>(room / point_bytes, 1,
                                            ceil_div(shuffle.points, size_of(scope.team())));
    chunks = ceil_div(shuffle.points, chunk_points);
    // Small windows stay in a cache.
    const auto wanted = source_bytes / ceil_div(chunk_points, long_segment);
    window_shift =
        std::bit_width<std::uint64_t>(std::max(std::min(wanted, room), min_window_bytes) / 2);
    windows = ceil_div(source_bytes, std::int64_t{1} << window_shift);
  }

  std::int64_t chunk_points;
  std::int64_t chunks;
  int window_shift;
  std::int64_t windows;
};

/// The bytes of its source that a shuffle may read.
tiles::Piece read_part(const Shuffle& shuffle, const Home& source) {
  const auto [low, high] = index::range(shuffle.address, index::Extents{Integer(shuffle.points)});
  const auto offset_at = [&](std::int64_t address) {
    return static_cast<std::int64_t>(
        std::clamp<index::Wide>(source.origin + index::Wide{address} * shuffle.value_bytes, 0,
                                source.buffer->bytes - shuffle.value_bytes));
  };
  return {offset_at(low), offset_at(high) - offset_at(low) + shuffle.value_bytes};
}

/// Stores the addresses of a tile's points in its one region.
Sweep address_sweep(const Shuffle& shuffle) {
  ir::Builder builder;
  const ir::Var point = builder.add_variable(shuffle.points);
  builder.store({0, ir::Expr::variable(point)}, builder.position(ir::Type::i64, shuffle.address));
  Sweep sweep = sweep_of(backend_of(Device::cpu()),
                         std::make_shared<schedule::Schedule>(
                             schedule::schedule_across(std::move(builder).finish({point}))));
  sweep.footprint.is_staged = {true};
  return sweep;
}

/// Does every `ranks`th chunk, from number `rank` on. Each has a record in a scratch file: where
/// its segments start, their *slots*, and for each slot the place of its point in the chunk. A slot
/// first holds an offset in the window, and then the value there.
template <class Value>
class Shuffler {
 public:
  Shuffler(Scope& scope, const Shuffle& shuffle, std::span<const Home> homes, int rank, int ranks)
      : scope_(scope),
        shuffle_(shuffle),
        source_(homes[shuffle.source]),
        target_(homes[shuffle.target]),
        read_(read_part(shuffle, source_)),
        division_(scope, shuffle, read_.size),
        slots_at_((division_.windows + 1) * std::int64_t{sizeof(Place)}) {
    std::int64_t file_bytes = 0;
    for (std::int64_t number = rank; number < division_.chunks; number += ranks) {
      const auto points = kernel::tile_at(shuffle.points, division_.chunk_points, number);
      chunks_.push_back({points, file_bytes});
      file_bytes += slots_at_ + points.size * entry_bytes;
    }
    file_ = scope.scratch_file(file_bytes, nullptr);
  }

  void run(Progress progress) {
    const Sweep addresses = address_sweep(shuffle_);
    for_each_chunk(progress.part(0, 3),
                   [&](const Chunk& chunk, auto... memory) { ask(chunk, addresses, memory...); });
    for (std::int64_t window = 0; window < division_.windows; ++window) {
      progress.part(1, 3).report(scope_, window, division_.windows);
      runtime::read_unchanged(*source_.buffer, [&] { answer(window); });
    }
    for_each_chunk(progress.part(2, 3),
                   [&](const Chunk& chunk, auto... memory) { put_in_order(chunk, memory...); });
  }

 private:
  using Place = std::uint32_t;
  using Slot = std::conditional_t<sizeof(Value) == 8, Value, std::uint32_t>;
  static constexpr std::int64_t entry_bytes = sizeof(Slot) + sizeof(Place);

  struct Chunk {
    tiles::Piece points;
    /// Of its record in the file.
    std::int64_t offset;
  };

  template <class T>
  void write(const T* items, std::int64_t count, std::int64_t offset) const {
    file_->write({reinterpret_cast<const char*>(items), count * sizeof(T)}, offset);
  }

  template <class T>
  void read(T* items, std::int64_t count, std::int64_t offset) const {
    file_->read({reinterpret_cast<char*>(items), count * sizeof(T)}, offset);
  }

  /// Gives `work` memory for the chunk's addresses or values, and for its slots and places.
  void for_each_chunk(Progress progress, const auto& work) {
    {
      const auto room = division_.chunk_points;
      const auto memory = runtime::allocate_host(room * (8 + entry_bytes));
      auto* const slots = reinterpret_cast<Slot*>(memory->data + room * 8);
      for (std::int64_t i = 0; i < std::ssize(chunks_); ++i) {
        progress.report(scope_, i, std::ssize(chunks_));
        work(chunks_[i], memory->data, slots,
             reinterpret_cast<Place*>(slots + chunks_[i].points.size));
      }
    }
    runtime::release_cached_host_memory();
  }

  static std::int64_t tasks_for(const Chunk& chunk) {
    return std::min<std::int64_t>(ceil_div(chunk.points.size, long_segment), thread_count());
  }

  /// A counting sort, with counts for each task.
  void ask(const Chunk& chunk, const Sweep& addresses, std::byte* memory, Slot* slots,
           Place* places) const {
    addresses.launch(tiles::stage(addresses.footprint, {chunk.points}), std::array{memory, memory});
    auto* const offsets = reinterpret_cast<std::int64_t*>(memory);
    const auto tasks = tasks_for(chunk);
    const int shift = division_.window_shift;
    std::vector next(tasks, std::vector<Place>(division_.windows));
    runtime::parallel_for(tasks, [&](std::int64_t task) {
      const auto [first, count] = kernel::partition(chunk.points.size, tasks, task);
      const std::uint64_t origin = source_.origin - read_.offset;
      const std::uint64_t last = read_.size - sizeof(Value);
      for (auto& offset : std::span(offsets + first, count)) {
        offset = static_cast<std::int64_t>(std::min(origin + offset * sizeof(Value), last));
        ++next[task][offset >> shift];
      }
    });
    std::vector<Place> starts{0};
    for (std::int64_t window = 0; window < division_.windows; ++window) {
      Place& end = starts.emplace_back(starts.back());
      for (auto& own : next) end += std::exchange(own[window], end);
    }
    runtime::parallel_for(tasks, [&](std::int64_t task) {
      const auto [first, count] = kernel::partition(chunk.points.size, tasks, task);
      for (auto point = first; point < first + count; ++point) {
        const Place at = next[task][offsets[point] >> shift]++;
        slots[at] = static_cast<Slot>(offsets[point] & ((1 << shift) - 1));
        places[at] = static_cast<Place>(point);
      }
    });
    write(starts.data(), std::ssize(starts), chunk.offset);
    write(reinterpret_cast<const char*>(slots), chunk.points.size * entry_bytes,
          chunk.offset + slots_at_);
  }

  void answer(std::int64_t window) const {
    const auto [skipped, bytes] =
        kernel::tile_at(read_.size, std::int64_t{1} << division_.window_shift, window);
    const std::byte* const values = source_.buffer->data + read_.offset + skipped;
    runtime::parallel_for(std::ssize(chunks_), [&](std::int64_t i) {
      std::array<Place, 2> segment{};
      read(segment.data(), 2, chunks_[i].offset + window * std::int64_t{sizeof(Place)});
      std::vector<Slot> slots;
      for (std::int64_t at = segment[0]; at < segment[1]; at += std::ssize(slots)) {
        slots.resize(std::min(segment[1] - at, 4 * long_segment));
        const auto offset = chunks_[i].offset + slots_at_ + at * std::int64_t{sizeof(Slot)};
        read(slots.data(), std::ssize(slots), offset);
        for (Slot& slot : slots) {
          Value value;
          std::memcpy(&value, values + slot, sizeof value);
          slot = value;
        }
        write(slots.data(), std::ssize(slots), offset);
      }
    });
    release_pages(*source_.buffer, read_.offset + skipped, bytes + shuffle_.value_bytes);
  }

  void put_in_order(const Chunk& chunk, std::byte* memory, Slot* slots, const Place* places) const {
    read(reinterpret_cast<char*>(slots), chunk.points.size * entry_bytes, chunk.offset + slots_at_);
    auto* const values = reinterpret_cast<Value*>(memory);
    const auto tasks = tasks_for(chunk);
    runtime::parallel_for(tasks, [&](std::int64_t task) {
      const auto [first, count] = kernel::partition(chunk.points.size, tasks, task);
      for (auto at = first; at < first + count; ++at)
        values[places[at]] = static_cast<Value>(slots[at]);
    });
    const tiles::Region run{.value_bytes = shuffle_.value_bytes,
                            .is_store = true,
                            .first = shuffle_.first + chunk.points.offset,
                            .dimensions = {{1, chunk.points.size}}};
    scatter(target_, run, memory, false);
  }

  Scope& scope_;
  const Shuffle& shuffle_;
  const Home& source_;
  const Home& target_;
  tiles::Piece read_;
  Division division_;
  /// In a record.
  std::int64_t slots_at_;
  std::vector<Chunk> chunks_;
  std::shared_ptr<runtime::File> file_;
};

}  // namespace

double cost_of(const Scope& scope, const Shuffle& shuffle) {
  const auto [low, high] = index::range(shuffle.address, index::Extents{Integer(shuffle.points)});
  const Division division(scope, shuffle, saturating_mul(high - low + 1, shuffle.value_bytes));
  const auto points = static_cast<double>(shuffle.points);
  const auto segments = static_cast<double>(saturating_mul(division.chunks, division.windows));
  return points * shuffled_point_cost + segments * segment_cost;
}

void run(Scope& scope, const Shuffle& shuffle, std::span<const Home> homes, Progress progress) {
  fill_together(scope, {&homes[shuffle.target]}, [&](int rank, int ranks) {
    // They would count against the limit.
    scope.drop_stages();
    runtime::release_cached_host_memory();
    const auto run_with = [&]<class Value>(Value) {
      Shuffler<Value>(scope, shuffle, homes, rank, ranks).run(progress);
    };
    if (shuffle.value_bytes == 1) return run_with(std::uint8_t{});
    if (shuffle.value_bytes == 2) return run_with(std::uint16_t{});
    if (shuffle.value_bytes == 4) return run_with(std::uint32_t{});
    run_with(std::uint64_t{});
  });
}

}  // namespace tilery::exec
