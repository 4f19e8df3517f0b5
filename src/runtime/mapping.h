#pragma once

#include <functional>
#include <span>

#include "runtime/buffer.h"
#include "runtime/file.h"

// Files as buffers.
namespace tilery::runtime {

/// The first `bytes` of a file of our own, more than none. The buffer keeps the file, and shows
/// what is written to that.
BufferPtr map_to_fill(std::shared_ptr<const File> file, std::int64_t bytes);

/// The whole of a user's file, which others may change or cut at any time. So its memory may be
/// touched only inside `read_unchanged`. An empty file gives an empty buffer.
BufferPtr map_to_read(std::shared_ptr<const File> file);

/// Whether it came from `map_to_read`.
inline bool is_users_file(const Buffer& buffer) {
  return buffer.origin == Buffer::Origin::mapped && !buffer.file;
}

/// That of a buffer from either.
const File& file_of(const Buffer& mapped);

/// Readies a user's file to be held for long. If it was written just now, this waits until another
/// write would get another timestamp.
void prepare_to_hold(const Buffer& users_file);

/// Calls `read`, which may touch the buffers from any thread. Throws a FileError if a user's file
/// among them has changed since it was mapped. If that happens meanwhile, `read` may see any bytes
/// there, but no signal.
void read_unchanged(std::span<const Buffer* const> buffers, const std::function<void()>& read);

inline void read_unchanged(const Buffer& buffer, const std::function<void()>& read) {
  const Buffer* const only = &buffer;
  read_unchanged({&only, 1}, read);
}

}  // namespace tilery::runtime
