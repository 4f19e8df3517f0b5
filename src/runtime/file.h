#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/immovable.h"

namespace tilery::runtime {

/// An open file. A FileError from it is `failure`, followed by the system's reason.
class File : Immovable {
 public:
  /// A write changes it. Renaming, replacing or deleting the file does not.
  struct Version {
    std::int64_t bytes = 0;
    /// The time of the last write.
    std::int64_t seconds = 0;
    std::int64_t nanoseconds = 0;

    bool operator==(const Version&) const = default;
  };

  File(const std::filesystem::path& path, int flags, std::string failure);
  ~File();

  /// A new file in `folder` that goes when it is closed, unless it is published. Without a name it
  /// goes even if the process is killed. With one, other processes can open it, and after a kill
  /// the next process of this host that makes one there removes it.
  static std::shared_ptr<File> temporary(const std::filesystem::path& folder, bool needs_name,
                                         std::string failure);
  /// Empty if it has none.
  const std::filesystem::path& temporary_name() const { return temporary_name_; }
  /// Checks that a temporary file may replace `target`, and gives it the permissions of that.
  void prepare_to_publish(const std::filesystem::path& target);
  /// After that, gives it the place of `target` in one step.
  void publish(const std::filesystem::path& target);

  int descriptor() const { return descriptor_; }
  const std::string& failure() const { return failure_; }
  void check(bool succeeded) const;
  Version version() const;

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

}  // namespace tilery::runtime
