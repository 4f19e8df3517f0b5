#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/buffer.h"

namespace tilery::runtime {

/// An open file. A FileError from it is `failure`, followed by the system's reason.
class File {
 public:
  File(const std::filesystem::path& path, int flags, std::string failure);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// A new file in `folder` that goes when it is closed, unless it is published. Without a name it
  /// goes even if the process is killed; with one, other processes can open it.
  static std::shared_ptr<File> temporary(const std::filesystem::path& folder, bool needs_name,
                                         std::string failure);
  /// Empty if it has none.
  const std::filesystem::path& temporary_name() const { return temporary_name_; }
  /// Gives a temporary file the place of `target` in one step, and the permissions of what is
  /// there.
  void publish(const std::filesystem::path& target);

  int descriptor() const { return descriptor_; }
  void check(bool succeeded) const;

  /// At `offset`, or else where the last write ended.
  void write(std::string_view bytes, std::optional<std::int64_t> offset = {}) const;
  /// The file must have all of these bytes.
  void read(std::span<char> bytes, std::int64_t offset) const;
  void resize(std::int64_t bytes) const;
  /// Lets other machines see what this one wrote.
  void flush() const;

 private:
  explicit File(std::string failure) : failure_(std::move(failure)) {}

  std::string failure_;
  int descriptor_ = -1;
  std::filesystem::path temporary_name_;
};

/// The first `bytes` of a file, more than none. Writes to the memory never reach the file.
BufferPtr map_to_read(const File& file, std::int64_t bytes);

/// Likewise, but the buffer keeps the file, and shows what is written to that.
BufferPtr map_to_fill(std::shared_ptr<const File> file, std::int64_t bytes);

}  // namespace tilery::runtime
