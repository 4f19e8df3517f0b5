#include "runtime/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "runtime/linux/system.h"
#include "runtime/supervision.h"
#include "tilery/error.h"

namespace tilery::runtime {
namespace {

/// In one call, which cannot be interrupted.
constexpr std::size_t max_written = std::size_t{8} << 20;

int open_file(const std::filesystem::path& path, int flags) {
  return ::open(path.c_str(), flags | O_CLOEXEC, 0666);
}

/// Some network file systems show a lock only to the host that took it, so each minds its own.
std::string hosts_prefix() {
  utsname host{};
  ::uname(&host);
  return fmt::format(".tilery-{:016x}-", std::hash<std::string_view>()(host.nodename));
}

std::filesystem::path new_name(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}", hosts_prefix(), random(), random());
}

/// The maker of a temporary file locks it before it fills it, and until it closes it or dies.
void remove_leftovers(const std::filesystem::path& folder) {
  // A folder may be long to list.
  thread_local std::filesystem::path cleared;
  if (std::exchange(cleared, folder) == folder) return;
  const std::string prefix = hosts_prefix();
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(prefix)) continue;
    const int descriptor = open_file(entry->path(), O_RDWR | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor < 0) continue;
    if (::lseek(descriptor, 0, SEEK_END) > 0 && ::flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
      ::unlink(entry->path().c_str());
    }
    ::close(descriptor);
  }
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
  if (!needs_name) file->descriptor_ = open_unnamed(folder);
  if (file->descriptor_ < 0) {
    remove_leftovers(folder);
    const auto name = new_name(folder);
    file->descriptor_ = open_file(name, O_RDWR | O_CREAT | O_EXCL);
    file->check(file->descriptor_ >= 0);
    file->temporary_name_ = name;
  }
  // Where there are no locks, nobody else gets one either.
  ::flock(file->descriptor_, LOCK_EX | LOCK_NB);
  return file;
}

void File::prepare_to_publish(const std::filesystem::path& target) {
  if (struct stat existing{}; ::stat(target.c_str(), &existing) == 0) {
    // Renaming would replace even a file that its owner has made read-only.
    check(::faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS) == 0);
    check(::fchmod(descriptor_, existing.st_mode & ACCESSPERMS) == 0);
  } else {
    // Such as a name that is too long.
    check(errno == ENOENT);
  }
  if (!temporary_name_.empty()) {
    // A network file system may report a full disk only now.
    flush();
  } else {
    const auto name = new_name(target.parent_path());
    check(give_name(descriptor_, name));
    temporary_name_ = name;
  }
}

void File::publish(const std::filesystem::path& target) {
  check(::rename(temporary_name_.c_str(), target.c_str()) == 0);
  temporary_name_.clear();
  ::flock(descriptor_, LOCK_UN);
}

void File::check(bool succeeded) const {
  if (succeeded) return;
  const int cause = errno;
  throw FileError(fmt::format("{}: {}", failure_, std::generic_category().message(cause)), cause);
}

File::Version File::version() const {
  struct stat status{};
  check(::fstat(descriptor_, &status) == 0);
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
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

}  // namespace tilery::runtime
