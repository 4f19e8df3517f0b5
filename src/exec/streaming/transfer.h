#pragma once

#include <functional>
#include <string_view>

#include "exec/streaming/scope.h"

// Moves regions between their homes and a stage. Pages of a mapped file count as this process's
// memory once they are read, so they are let go of as the copy moves on.
namespace tilery::exec {

void gather(const Home& home, const tiles::Region& region, std::byte* staged);
/// A process that `is_alone` with a file may also write back what lies between the runs.
void scatter(const Home& home, const tiles::Region& region, const std::byte* staged, bool is_alone);

/// For a region of one run: where it starts in the home's buffer, in bytes.
std::int64_t offset_of(const Home& home, const tiles::Region& region);

/// Shows `use` some bytes of a host buffer piece by piece, with the count of those before. Each but
/// the last is a multiple of any element's size.
void read_in_pieces(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes,
                    const std::function<void(std::string_view piece, std::int64_t done)>& use);

/// If the buffer is a mapped file, maps its pages in and around these bytes. Threads that read them
/// side by side would all wait for each fault.
void map_pages(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes);
/// If the buffer is a mapped file, drops its pages in and around these bytes.
void release_pages(const runtime::Buffer& buffer, std::int64_t offset, std::int64_t bytes);

}  // namespace tilery::exec
