// Each filter has a lane, and each element of a patch goes to all lanes. So any rank, stride and
// layout is only a table of offsets. Compiled for each instruction set.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/checked.h"
#include "core/shape.h"
#include "kernels/convolution/direct.h"
#include "kernels/vector/rows.h"
#include "runtime/scratch.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

TILERY_BEGIN_VECTORS(convolution)
namespace {

/// So many terms are added in turn, and then their sum to the total. Their weights stay in the
/// first cache.
constexpr std::int64_t run_terms = 96;
/// The patches of a tile share the work of turning the weights into lanes.
constexpr std::int64_t max_tile = 576;
constexpr std::int64_t min_tile = 96;
/// In patches.
constexpr std::int64_t prefetch_distance = 24;
/// The vectors of filters in a tile.
constexpr int max_ways = register_count / 8;

/// The patches whose sums are in registers. The address of each takes one too.
constexpr int patches_at_once(int ways) { return std::min(register_count * 3 / 4 / ways, 12); }
/// A multiple of each of those.
constexpr std::int64_t tile_unit = 24;

/// Those of `count` steps from `first` on, in bytes.
template <class T>
void write_offsets(const Loops& loops, std::int64_t first, std::int64_t count, std::int64_t* to) {
  const std::int64_t row = loops.extents.back();
  const std::int64_t step = loops.strides.back() * std::int64_t{sizeof(T)};
  for (const std::int64_t end = first + count; first < end;) {
    std::int64_t offset = 0;
    std::int64_t index = first;
    for (std::size_t axis = loops.extents.size(); axis-- > 0; index /= loops.extents[axis]) {
      offset += index % loops.extents[axis] * loops.strides[axis] * std::int64_t{sizeof(T)};
    }
    const std::int64_t row_end = std::min(end, first - first % row + row);
    for (; first < row_end; ++first, offset += step) *to++ = offset;
  }
}

/// What one task holds.
template <class T>
struct Tile {
  // Rows are padded, to hold whole squares and to fall on different cache sets.
  Vector<T> weights[max_ways][run_terms + 1];
  Vector<T> sums[max_ways][max_tile + lanes<T> + 1];
  std::int64_t offsets[max_tile];
};

/// Adds one run of terms to the sums of `patches`, or starts them with it. `later_terms` are as
/// many, which the next run will read.
template <int Ways, class T>
HWY_NOINLINE void add_run(Tile<T>& tile, std::int64_t patches, const std::byte* input,
                          const std::int64_t* terms, const std::int64_t* later_terms,
                          std::int64_t count, bool is_first) {
  constexpr int at_once = patches_at_once(Ways);
  for (std::int64_t first = 0; first < patches; first += at_once) {
    Vector<T> sums[at_once][Ways];
    const std::byte* starts[at_once];
    TILERY_UNROLLED
    for (int i = 0; i < at_once; ++i) {
      starts[i] = input + tile.offsets[first + i];
      TILERY_UNROLLED
      for (int way = 0; way < Ways; ++way) sums[i][way] = Vector<T>{};
    }
    // Each channel is a stream of its own, and they are too many for hardware to follow.
    const bool wraps = first + prefetch_distance >= patches;
    const std::byte* const ahead =
        input +
        tile.offsets[wraps ? (first + prefetch_distance) % patches : first + prefetch_distance];
    const std::int64_t* const terms_ahead = wraps ? later_terms : terms;
    for (std::int64_t k = 0; k < count; ++k) {
      __builtin_prefetch(ahead + terms_ahead[k]);
      TILERY_UNROLLED
      for (int i = 0; i < at_once; ++i) {
        T x;
        std::memcpy(&x, starts[i] + terms[k], sizeof x);
        TILERY_UNROLLED
        for (int way = 0; way < Ways; ++way) {
          sums[i][way] = multiply_add(splat(x), tile.weights[way][k], sums[i][way]);
        }
      }
    }
    TILERY_UNROLLED
    for (int i = 0; i < at_once; ++i) {
      TILERY_UNROLLED
      for (int way = 0; way < Ways; ++way) {
        Vector<T>& total = tile.sums[way][first + i];
        total = is_first ? sums[i][way] : total + sums[i][way];
      }
    }
  }
}

template <class T, int Most = max_ways>
auto add_run_with(int ways) {
  if constexpr (Most > 1) {
    if (ways < Most) return add_run_with<T, Most - 1>(ways);
  }
  return &add_run<Most, T>;
}

/// For some filters of a group, and some patches. `terms` has their offsets.
template <class T>
void convolve_tile(const Job& job, const std::vector<std::int64_t>& terms, std::int64_t group,
                   kernel::Piece<std::int64_t> filters, kernel::Piece<std::int64_t> patches) {
  constexpr std::int64_t bytes = sizeof(T);
  auto& tile = *reinterpret_cast<Tile<T>*>(runtime::thread_scratch(sizeof(Tile<T>)));
  write_offsets<T>(job.patches, patches.offset, patches.size, tile.offsets);
  std::fill(tile.offsets + patches.size,
            tile.offsets + ceil_div(patches.size, tile_unit) * tile_unit, tile.offsets[0]);
  const auto ways = static_cast<int>(ceil_div(filters.size, lanes<T>));
  // The filters of one vector, in an array that has `pitch` elements for each of all groups'.
  const auto rows_of = [&](int way, const std::byte* array, std::int64_t pitch,
                           std::int64_t length) {
    const auto [offset, size] = kernel::tile_at<std::int64_t>(filters.size, lanes<T>, way);
    const std::int64_t filter = group * job.filters + filters.offset + offset;
    return Rows<T>{const_cast<std::byte*>(array) + filter * pitch * bytes, pitch * bytes,
                   static_cast<int>(size), length};
  };

  for (std::int64_t first = 0; first < std::ssize(terms); first += run_terms) {
    const std::int64_t count = std::min(run_terms, std::ssize(terms) - first);
    for (int way = 0; way < ways; ++way) {
      rows_of(way, job.weights + first * bytes, std::ssize(terms), count)
          .load_into(tile.weights[way]);
    }
    add_run_with<T>(ways)(
        tile, patches.size, job.input + group * job.group_stride * bytes, terms.data() + first,
        terms.data() + std::min(first + count, std::ssize(terms) - count), count, first == 0);
  }

  const std::int64_t positions = element_count(job.patches.extents) / job.patches.extents[0];
  for (std::int64_t done = 0; done < patches.size;) {
    const std::int64_t image = (patches.offset + done) / positions;
    const std::int64_t position = (patches.offset + done) % positions;
    const std::int64_t count = std::min(positions - position, patches.size - done);
    std::byte* const output =
        job.output + (image * job.groups * job.filters * positions + position) * bytes;
    for (int way = 0; way < ways; ++way) {
      rows_of(way, output, positions, count).store_from(tile.sums[way] + done);
    }
    done += count;
  }
}

}  // namespace

template <class T>
void convolve(const Job& job) {
  std::vector<std::int64_t> terms(element_count(job.terms.extents));
  write_offsets<T>(job.terms, 0, std::ssize(terms), terms.data());
  constexpr std::int64_t block = std::int64_t{max_ways} * lanes<T>;
  const std::int64_t blocks = ceil_div(job.filters, block);
  const std::int64_t patches = element_count(job.patches.extents);
  // No bit depends on the tiles.
  const std::int64_t wanted = ceil_div(std::int64_t{4} * thread_count(), job.groups * blocks);
  const std::int64_t tile =
      std::clamp(ceil_div(patches, wanted * tile_unit) * tile_unit, min_tile, max_tile);
  const std::int64_t tiles = ceil_div(patches, tile);
  runtime::parallel_for(job.groups * tiles * blocks, [&](std::int64_t task) {
    convolve_tile<T>(job, terms, task / blocks / tiles,
                     kernel::tile_at(job.filters, block, task % blocks),
                     kernel::tile_at(patches, tile, task / blocks % tiles));
  });
}

template void convolve<float>(const Job&);
template void convolve<double>(const Job&);

TILERY_END_VECTORS
