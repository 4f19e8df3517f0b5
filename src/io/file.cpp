#include "io/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "core/fail.h"
#include "runtime/supervision.h"

namespace tilery::io {
namespace {

/// In one call, which cannot be interrupted.
constexpr std::size_t max_written = std::size_t{8} << 20;

/// An open file whose failures are reported as `failure`, followed by the system's reason.
class File {
 public:
  File(const std::string& path, int flags, std::string failure)
      : failure_(std::move(failure)), descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    check(descriptor_ >= 0);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void check(bool succeeded) const {
    if (succeeded) return;
    const int cause = errno;
    throw FileError(fmt::format("{}: {}", failure_, std::generic_category().message(cause)), cause);
  }

  void write(std::initializer_list<std::string_view> parts) const {
    for (auto rest : parts) {
      while (!rest.empty()) {
        runtime::allow_interruption();
        const auto written = ::write(descriptor_, rest.data(), std::min(rest.size(), max_written));
        check(written >= 0 || errno == EINTR);
        if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
      }
    }
  }

 private:
  std::string failure_;
  int descriptor_;
};

}  // namespace

runtime::BufferPtr map_file(const std::string& path) {
  const auto failure = fmt::format("load: cannot read '{}'", path);
  // Opening a pipe would otherwise wait for a writer.
  const File file(path, O_RDONLY | O_NONBLOCK, failure);
  struct stat status{};
  file.check(::fstat(file.descriptor(), &status) == 0);
  if (!S_ISREG(status.st_mode)) fail<FileError>("{}: it is not a regular file", failure);

  auto buffer = std::make_shared<runtime::Buffer>();
  buffer->origin = runtime::Buffer::Origin::mapped;
  buffer->bytes = status.st_size;
  if (status.st_size == 0) return buffer;
  const auto length = static_cast<std::size_t>(status.st_size);
  // A library that is handed this memory may write to it all the same. That never reaches the file.
  void* address = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                         file.descriptor(), 0);
  file.check(address != MAP_FAILED);
  buffer->data = static_cast<std::byte*>(address);
  buffer->owner =
      std::shared_ptr<void>(address, [length](void* start) { ::munmap(start, length); });
  return buffer;
}

void write_file(const std::string& path, std::initializer_list<std::string_view> parts) {
  const runtime::Work work;
  const auto failure = fmt::format("save: cannot write '{}'", path);
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    File(path, O_WRONLY, failure).write(parts);
    return;
  }

  // A symbolic link stays, and the file that it names is replaced.
  std::error_code error;
  const auto target =
      exists ? std::filesystem::canonical(path, error) : std::filesystem::path(path);
  if (error) fail<FileError>("{}: {}", failure, error.message());
  const auto draft = target.parent_path() / fmt::format(".tilery-{:08x}", std::random_device()());
  const File file(draft, O_WRONLY | O_CREAT | O_EXCL, failure);
  try {
    if (exists) file.check(::fchmod(file.descriptor(), existing.st_mode & ACCESSPERMS) == 0);
    file.write(parts);
    file.check(::rename(draft.c_str(), target.c_str()) == 0);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

}  // namespace tilery::io
