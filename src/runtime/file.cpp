#include "runtime/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "runtime/supervision.h"
#include "tilery/error.h"

namespace tilery::runtime {
namespace {

/// In one call, which cannot be interrupted.
constexpr std::size_t max_written = std::size_t{8} << 20;

int open_file(const std::filesystem::path& path, int flags) {
  return ::open(path.c_str(), flags | O_CLOEXEC, 0666);
}

std::filesystem::path new_name(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / fmt::format(".tilery-{:08x}{:08x}", random(), random());
}

// A library that is handed this memory may write to it, although it is told not to.
std::shared_ptr<Buffer> map(const File& file, std::int64_t bytes, int sharing) {
  const auto length = static_cast<std::size_t>(bytes);
  void* address = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, sharing | MAP_NORESERVE,
                         file.descriptor(), 0);
  file.check(address != MAP_FAILED);
  return std::make_shared<Buffer>(
      Buffer{static_cast<std::byte*>(address), bytes, Device::cpu(), Buffer::Origin::mapped,
             std::shared_ptr<void>(address, [length](void* start) { ::munmap(start, length); })});
}

}  // namespace

File::File(const std::filesystem::path& path, int flags, std::string failure)
    : failure_(std::move(failure)), descriptor_(open_file(path, flags)) {
  check(descriptor_ >= 0);
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_name_.empty()) ::unlink(temporary_name_.c_str());
}

std::shared_ptr<File> File::temporary(const std::filesystem::path& folder, bool needs_name,
                                      std::string failure) {
  std::shared_ptr<File> file(new File(std::move(failure)));
  // Network file systems have no unnamed files.
  if (!needs_name) file->descriptor_ = open_file(folder / ".", O_RDWR | O_TMPFILE);
  if (file->descriptor_ >= 0) return file;
  const auto name = new_name(folder);
  file->descriptor_ = open_file(name, O_RDWR | O_CREAT | O_EXCL);
  file->check(file->descriptor_ >= 0);
  file->temporary_name_ = name;
  return file;
}

void File::publish(const std::filesystem::path& target) {
  if (struct stat existing{}; ::stat(target.c_str(), &existing) == 0) {
    // Renaming would replace even a file that its owner has made read-only.
    check(::faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS) == 0);
    check(::fchmod(descriptor_, existing.st_mode & ACCESSPERMS) == 0);
  }
  if (!temporary_name_.empty()) {
    // A network file system may report a full disk only now.
    flush();
  } else {
    const auto name = new_name(target.parent_path());
    const auto self = fmt::format("/proc/self/fd/{}", descriptor_);
    check(::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0);
    temporary_name_ = name;
  }
  check(::rename(temporary_name_.c_str(), target.c_str()) == 0);
  temporary_name_.clear();
}

void File::check(bool succeeded) const {
  if (succeeded) return;
  const int cause = errno;
  throw FileError(fmt::format("{}: {}", failure_, std::generic_category().message(cause)), cause);
}

void File::write(std::string_view bytes, std::optional<std::int64_t> offset) const {
  while (!bytes.empty()) {
    allow_interruption();
    const auto size = std::min(bytes.size(), max_written);
    const auto written = offset ? ::pwrite(descriptor_, bytes.data(), size, *offset)
                                : ::write(descriptor_, bytes.data(), size);
    check(written >= 0 || errno == EINTR);
    if (written < 0) continue;
    bytes.remove_prefix(static_cast<std::size_t>(written));
    if (offset) *offset += written;
  }
}

void File::read(std::span<char> bytes, std::int64_t offset) const {
  while (!bytes.empty()) {
    const auto count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count == 0) errno = ENODATA;
    check(count > 0 || errno == EINTR);
    if (count < 0) continue;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += count;
  }
}

void File::resize(std::int64_t bytes) const { check(::ftruncate(descriptor_, bytes) == 0); }
void File::flush() const { check(::fdatasync(descriptor_) == 0); }

BufferPtr map_to_read(const File& file, std::int64_t bytes) {
  return map(file, bytes, MAP_PRIVATE);
}

BufferPtr map_to_fill(std::shared_ptr<const File> file, std::int64_t bytes) {
  const auto buffer = map(*file, bytes, MAP_SHARED);
  buffer->file = std::move(file);
  return buffer;
}

}  // namespace tilery::runtime
