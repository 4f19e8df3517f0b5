#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "tilery/device.h"

namespace tilery::runtime {

class File;

/// A range of memory on one device.
struct Buffer {
  enum class Origin : std::uint8_t {
    allocated,  ///< ours; its only holder may write to it
    mapped,     ///< a file; we only read it
    borrowed,   ///< the user's; it may change after an evaluation
  };

  std::byte* data = nullptr;
  std::int64_t bytes = 0;
  Device device;
  Origin origin = Origin::allocated;
  /// Releases the memory.
  std::shared_ptr<const void> owner;
  /// See `BorrowOptions`.
  bool is_stream_ordered = false;
  /// For a mapped file that is ours to fill, through this and not through `data`.
  std::shared_ptr<const File> file{};
};

using BufferPtr = std::shared_ptr<const Buffer>;

inline bool overlap(const Buffer& a, const Buffer& b) {
  return a.device == b.device && a.data < b.data + b.bytes && b.data < a.data + a.bytes;
}

/// Of every allocated buffer, in bytes.
inline constexpr int buffer_alignment = 64;

}  // namespace tilery::runtime
