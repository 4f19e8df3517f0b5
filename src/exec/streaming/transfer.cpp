#include "exec/streaming/transfer.h"

#include <algorithm>
#include <cstring>

#include "core/checked.h"
#include "runtime/file.h"
#include "runtime/linux/system.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"

namespace tilery::exec {
namespace {

/// One fault may map so much of a file, from an address that is a multiple of it.
constexpr std::int64_t window_bytes = 2 << 20;
/// And it maps at least so much of what the system has read.
constexpr std::int64_t least_fault_bytes = 64 << 10;
/// Each call that drops pages interrupts all other threads.
constexpr std::int64_t min_released_bytes = 12 << 20;
constexpr std::int64_t min_task_bytes = 256 << 10;
/// Each holds a window.
constexpr std::int64_t max_tasks = 16;
/// Reading and writing back so many bytes costs less than a system call.
constexpr std::int64_t max_joined_pitch = 2048;
constexpr std::int64_t max_joined_bytes = 256 << 10;

/// The offset in `buffer` of the window round `offset`. The first may begin before the buffer.
std::int64_t window_at(const runtime::Buffer& buffer, std::int64_t offset) {
  return offset - floor_mod(reinterpret_cast<std::intptr_t>(buffer.data) + offset, window_bytes);
}

/// The windows round some bytes, as far as they lie in the buffer.
tiles::Piece windows_round(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes) {
  const auto low = std::max<std::int64_t>(window_at(buffer, offset), 0);
  const auto high = std::min(window_at(buffer, offset + bytes - 1) + window_bytes, buffer.bytes);
  return {low, std::max<std::int64_t>(high - low, 0)};
}

/// Calls `copy(offset in the buffer, offset in the packed region, bytes)` for some packed values,
/// leaving out what lies beyond the buffer.
template <class Copy>
void for_each_run(const Home& home, const tiles::Region& region, tiles::Piece values,
                  const Copy& copy) {
  const std::int64_t size = region.value_bytes;
  for (auto packed = values.offset, end = packed + values.size; packed < end;) {
    const auto count = std::min(region.run_length(packed), end - packed);
    const auto start = home.origin + region.address_of(packed) * size;
    const auto low = std::max<std::int64_t>(start, 0);
    const auto high = std::min(start + count * size, home.buffer->bytes);
    if (low < high) copy(low, packed * size + low - start, high - low);
    packed += count;
  }
}

template <class Task>
void share_out(const tiles::Region& region, const Task& task) {
  const auto tasks =
      std::min({ceil_div(region.bytes(), min_task_bytes), std::int64_t{thread_count()}, max_tasks});
  runtime::parallel_for(
      tasks, [&](std::int64_t i) { task(kernel::partition(region.volume(), tasks, i)); });
}

/// Runs that end within `max_pitch` of each other go in one write, with what the file has between.
void write_runs(const Home& home, const tiles::Region& region, const std::byte* staged,
                std::int64_t max_pitch) {
  struct Run {
    std::int64_t offset;
    std::string_view bytes;
    std::int64_t end() const { return offset + std::ssize(bytes); }
  };
  const runtime::File& file = *home.buffer->file;
  std::vector<Run> runs;
  std::vector<char> joined;
  const auto write = [&] {
    const auto first = runs.front().offset;
    if (runs.size() == 1) return file.write(runs.front().bytes, first);
    joined.resize(static_cast<std::size_t>(runs.back().end() - first));
    file.read(joined, first);
    for (const auto& [offset, bytes] : runs) bytes.copy(&joined[offset - first], bytes.size());
    file.write({joined.data(), joined.size()}, first);
  };
  const auto joins = [&](const Run& run) {
    return run.offset >= runs.back().end() && run.end() - runs.back().end() <= max_pitch &&
           run.end() - runs.front().offset <= max_joined_bytes;
  };
  for_each_run(
      home, region, {0, region.volume()},
      [&](std::int64_t to, std::int64_t from, std::int64_t bytes) {
        const Run run{
            to, {reinterpret_cast<const char*>(staged + from), static_cast<std::size_t>(bytes)}};
        if (!runs.empty() && !joins(run)) {
          write();
          runs.clear();
        }
        runs.push_back(run);
      });
  if (!runs.empty()) write();
}

}  // namespace

void gather(const Home& home, const tiles::Region& region, std::byte* staged) {
  const runtime::Buffer& buffer = *home.buffer;
  const bool is_mapped = buffer.origin == runtime::Buffer::Origin::mapped;
  share_out(region, [&](tiles::Piece values) {
    bool reads_by_calls = is_mapped && region.has_distant_runs();
    std::optional<std::int64_t> held;
    for_each_run(home, region, values, [&](std::int64_t from, std::int64_t to, std::int64_t bytes) {
      // A fault also fetches from the disk what later tiles need, and a call would not.
      reads_by_calls = reads_by_calls && runtime::read_if_cached(
                                             runtime::file_of(buffer).descriptor(),
                                             {staged + to, static_cast<std::size_t>(bytes)}, from);
      if (reads_by_calls) return;
      while (bytes > 0) {
        const auto window = window_at(buffer, from);
        if (held && held != window) release_pages(buffer, *held, window_bytes);
        held = window;
        const auto piece = std::min(bytes, window + window_bytes - from);
        std::memcpy(staged + to, buffer.data + from, static_cast<std::size_t>(piece));
        from += piece;
        to += piece;
        bytes -= piece;
      }
    });
    if (held) release_pages(buffer, *held, window_bytes);
  });
}

void scatter(const Home& home, const tiles::Region& region, const std::byte* staged,
             bool is_alone) {
  const runtime::Buffer& buffer = *home.buffer;
  // Writes to one file take turns in the system anyway. Through the mapping, a full disk would be a
  // signal and not an error.
  if (buffer.file) return write_runs(home, region, staged, is_alone ? max_joined_pitch : 0);
  share_out(region, [&](tiles::Piece values) {
    for_each_run(home, region, values, [&](std::int64_t to, std::int64_t from, std::int64_t bytes) {
      std::memcpy(buffer.data + to, staged + from, static_cast<std::size_t>(bytes));
    });
  });
}

void map_pages(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes) {
  if (buffer.origin != runtime::Buffer::Origin::mapped) return;
  const auto first = window_at(buffer, offset);
  runtime::parallel_for(ceil_div(offset + bytes - first, window_bytes), [&](std::int64_t i) {
    const auto [start, size] = windows_round(buffer, first + i * window_bytes, window_bytes);
    // Asking the system to populate them would cost as much again, since it then visits each page.
    const volatile std::byte* const window = buffer.data + start;
    for (std::int64_t at = 0; at < size; at += least_fault_bytes) {
      [[maybe_unused]] const std::byte read = window[at];
    }
  });
}

std::int64_t offset_of(const Home& home, const tiles::Region& region) {
  return home.origin + region.first * region.value_bytes;
}

void read_in_pieces(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes,
                    const std::function<void(std::string_view, std::int64_t)>& use) {
  const runtime::Work work;
  for (std::int64_t i = 0; i < kernel::tile_count(bytes, window_bytes); ++i) {
    runtime::allow_interruption();
    const auto [done, size] = kernel::tile_at(bytes, window_bytes, i);
    use({reinterpret_cast<const char*>(buffer.data + offset + done),
         static_cast<std::size_t>(size)},
        done);
    release_pages(buffer, offset + done, size);
  }
}

void release_pages(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes) {
  if (buffer.origin != runtime::Buffer::Origin::mapped) return;
  const auto first = window_at(buffer, offset);
  const auto windows = ceil_div(offset + bytes - first, window_bytes);
  const auto tasks = std::min(ceil_div(bytes, min_released_bytes), std::int64_t{thread_count()});
  runtime::parallel_for(tasks, [&](std::int64_t i) {
    const auto [skipped, count] = kernel::partition(windows, tasks, i);
    const auto [start, size] =
        windows_round(buffer, first + skipped * window_bytes, count * window_bytes);
    if (size > 0) runtime::advise_pages(buffer.data + start, size, runtime::PageAdvice::drop);
  });
}

}  // namespace tilery::exec
