#include "runtime/mapping.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/immovable.h"
#include "runtime/fork.h"
#include "runtime/immortal.h"

namespace tilery::runtime {
namespace {

std::shared_ptr<std::byte> map_pages(const File& file, std::int64_t bytes, int protection,
                                     int sharing) {
  const auto length = static_cast<std::size_t>(bytes);
  void* address = ::mmap(nullptr, length, protection, sharing, file.descriptor(), 0);
  file.check(address != MAP_FAILED);
  return {static_cast<std::byte*>(address), [length](void* start) { ::munmap(start, length); }};
}

/// The owner of a buffer from `map_to_read`.
struct UsersFile {
  std::shared_ptr<const File> file;
  File::Version version;
  std::shared_ptr<std::byte> pages;
  /// A page could not be read, and zeros have taken the place of all.
  mutable std::atomic<bool> is_lost = false;

  static const UsersFile& of(const Buffer& buffer) {
    return *static_cast<const UsersFile*>(buffer.owner.get());
  }

  void require_unchanged() const {
    if (file->version() != version) {
      fail<FileError>("{}: it was changed after it was opened; load it again", file->failure());
    }
    if (is_lost) fail<FileError>("{}: its disk failed to give a part of it", file->failure());
  }

  /// False if `address` lies elsewhere.
  bool give_up(const std::byte* address) const {
    if (address < pages.get() || address >= pages.get() + version.bytes) return false;
    is_lost = true;
    return ::mmap(pages.get(), static_cast<std::size_t>(version.bytes), PROT_READ,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
};

struct Readers {
  /// The handler may take it, since no thread touches a file's pages while it holds it.
  std::mutex mutex;
  std::vector<const UsersFile*> files;
  struct sigaction displaced{};
};
constinit Immortal<Readers> readers;

void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const bool is_fault = info->si_code > 0;
  if (is_fault) {
    const std::lock_guard lock(readers->mutex);
    for (const UsersFile* file : readers->files) {
      if (file->give_up(static_cast<const std::byte*>(info->si_addr))) return;
    }
  }
  // It is the program's own. A fault comes again by itself.
  ::sigaction(number, &readers->displaced, nullptr);
  if (!is_fault) std::raise(number);
}

/// A page past the end of a file raises SIGBUS. The handler is in place only while files are read,
/// so it comes before those that the program installs, and leaves them alone otherwise.
class Reading : Immovable {
 public:
  explicit Reading(std::span<const UsersFile* const> files) : files_(files) {
    const ForkGuard guard;
    const std::lock_guard lock(readers->mutex);
    readers->files.insert(readers->files.end(), files.begin(), files.end());
    struct sigaction ours{};
    ours.sa_sigaction = on_bus_error;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
    struct sigaction before{};
    ::sigaction(SIGBUS, &ours, &before);
    if (before.sa_sigaction != on_bus_error) readers->displaced = before;
  }

  ~Reading() {
    const ForkGuard guard;
    const std::lock_guard lock(readers->mutex);
    auto& all = readers->files;
    for (const UsersFile* file : files_) all.erase(std::ranges::find(all, file));
    struct sigaction now{};
    ::sigaction(SIGBUS, nullptr, &now);
    if (all.empty() && now.sa_sigaction == on_bus_error) {
      ::sigaction(SIGBUS, &readers->displaced, nullptr);
    }
  }

 private:
  std::span<const UsersFile* const> files_;
};

}  // namespace

BufferPtr map_to_fill(std::shared_ptr<const File> file, std::int64_t bytes) {
  // A library that is handed this memory may write to it, although it is told not to.
  const auto pages = map_pages(*file, bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
  return std::make_shared<Buffer>(Buffer{.data = pages.get(),
                                         .bytes = bytes,
                                         .device = Device::cpu(),
                                         .origin = Buffer::Origin::mapped,
                                         .owner = pages,
                                         .file = std::move(file)});
}

BufferPtr map_to_read(std::shared_ptr<const File> file) {
  const auto owner = std::make_shared<UsersFile>();
  owner->version = file->version();
  const std::int64_t bytes = owner->version.bytes;
  if (bytes > 0) owner->pages = map_pages(*file, bytes, PROT_READ, MAP_PRIVATE);
  owner->file = std::move(file);
  return std::make_shared<Buffer>(
      Buffer{owner->pages.get(), bytes, Device::cpu(), Buffer::Origin::mapped, owner});
}

const File& file_of(const Buffer& mapped) {
  return mapped.file ? *mapped.file : *UsersFile::of(mapped).file;
}

void prepare_to_hold(const Buffer& users_file) {
  using namespace std::chrono_literals;
  const UsersFile& held = UsersFile::of(users_file);
  // Timestamps move with the system's ticks, and on some file systems only every other second.
  using Seconds = std::chrono::duration<double>;
  const auto [bytes, seconds, nanoseconds] = held.version;
  const Seconds step = nanoseconds == 0 ? 2s : 12ms;
  const Seconds age = std::chrono::system_clock::now().time_since_epoch() - Seconds(seconds) -
                      std::chrono::nanoseconds(nanoseconds);
  if (age > -step && age < step) std::this_thread::sleep_for(step - age);
  // A write through a mapping moves the timestamp only if its page is clean. This fails on
  // read-only file systems, where all are.
  ::fdatasync(held.file->descriptor());

  // Each holds a descriptor, of which a process has only 1024 until it asks for more.
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (std::cmp_less(held.file->descriptor(), limit.rlim_cur / 2)) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void read_unchanged(std::span<const Buffer* const> buffers, const std::function<void()>& read) {
  std::vector<const UsersFile*> files;
  for (const Buffer* buffer : buffers) {
    if (is_users_file(*buffer)) files.push_back(&UsersFile::of(*buffer));
  }
  if (files.empty()) return read();
  const auto check = [&] { std::ranges::for_each(files, &UsersFile::require_unchanged); };
  check();
  try {
    const Reading reading(files);
    read();
  } catch (const std::exception&) {
    // A change is then the likely cause.
    check();
    throw;
  }
  check();
}

}  // namespace tilery::runtime
