#include "runtime/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "core/checked.h"
#include "core/immovable.h"
#include "runtime/environment.h"
#include "runtime/linux/system.h"
#include "tilery/evaluation.h"

// An entry is the file "<key>.kernel": the digest of its key and contents, then the contents.
namespace tilery::runtime {
namespace {

constexpr std::string_view suffix = ".kernel";
constexpr std::size_t digest_length = 32;

/// The folder is scanned about this many times while one capacity's worth is stored.
constexpr std::int64_t scans_per_capacity = 16;

class Descriptor : Immovable {
 public:
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  ~Descriptor() {
    if (is_open()) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }
  bool is_open() const { return descriptor_ >= 0; }

  /// Nothing unless the file is open and only this user can change it.
  std::optional<std::int64_t> size_if_trusted() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0 || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      return std::nullopt;
    }
    return status.st_size;
  }

 private:
  int descriptor_;
};

// Entries are reached through the open folder, so it cannot be swapped once it has been checked.
Descriptor open_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void make_private_folder(const std::filesystem::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT || !path.has_relative_path()) return;
  make_private_folder(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

std::string entry_name(Digest key) { return to_string(key).append(suffix); }

bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == digest_length &&
         name.substr(digest_length) == suffix;
}

/// No other writer's, and shaped like an entry's, so that what a crash leaves is evicted in time.
std::string draft_name(Digest key) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return entry_name(digest(fmt::format("{} {}", thread_number(), now), key));
}

std::int64_t bytes_on_disk(std::int64_t size) {
  constexpr std::int64_t block = 4096;
  return ceil_div(size, block) * block;
}

void evict(const Descriptor& folder, std::int64_t capacity) {
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(
      fdopendir(fcntl(folder.descriptor(), F_DUPFD_CLOEXEC, 0)), close_listing);
  if (!listing) return;

  struct Entry {
    std::pair<std::int64_t, std::int64_t> last_use;
    std::int64_t bytes;
    std::string name;
  };
  std::vector<Entry> entries;
  while (const dirent* item = readdir(listing.get())) {
    struct stat status{};
    if (is_entry_name(item->d_name) &&
        fstatat(folder.descriptor(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({.last_use = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         .bytes = bytes_on_disk(status.st_size),
                         .name = item->d_name});
    }
  }
  std::ranges::sort(entries, std::greater{}, &Entry::last_use);
  // Leave room for what will be stored before the next scan.
  std::int64_t room = capacity - 4 * (capacity / scans_per_capacity);
  for (const Entry& entry : entries) {
    room -= entry.bytes;
    if (room < 0) unlinkat(folder.descriptor(), entry.name.c_str(), 0);
  }
}

}  // namespace

DiskCache::DiskCache(std::string folder, std::int64_t capacity)
    : folder_(std::move(folder)), capacity_(capacity) {}

std::optional<std::string> DiskCache::load(Digest key) const {
  const Descriptor folder = open_folder(folder_);
  if (!folder.size_if_trusted()) return std::nullopt;
  const Descriptor file(openat(folder.descriptor(), entry_name(key).c_str(),
                               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const auto size = file.size_if_trusted();
  if (!size || std::cmp_less(*size, digest_length) || *size > capacity_) return std::nullopt;

  std::string entry(static_cast<std::size_t>(*size), '\0');
  if (read(file.descriptor(), entry.data(), entry.size()) != *size) return std::nullopt;
  std::string contents = entry.substr(digest_length);
  if (!entry.starts_with(to_string(digest(contents, key)))) return std::nullopt;
  futimens(file.descriptor(), nullptr);  // Eviction goes by this time.
  return contents;
}

void DiskCache::store(Digest key, std::string_view contents) const {
  make_private_folder(folder_);
  const Descriptor folder = open_folder(folder_);
  if (!folder.size_if_trusted()) return;
  const int at = folder.descriptor();

  const std::string draft = draft_name(key);
  const Descriptor file(
      openat(at, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file.is_open()) return;
  const std::string entry = to_string(digest(contents, key)).append(contents);
  if (write(file.descriptor(), entry.data(), entry.size()) != std::ssize(entry) ||
      renameat(at, draft.c_str(), at, entry_name(key).c_str()) != 0) {
    unlinkat(at, draft.c_str(), 0);
  }

  // The key serves as a random number, so short-lived processes need no shared count of bytes.
  const auto bytes_between_scans = static_cast<std::uint64_t>(capacity_ / scans_per_capacity + 1);
  if (std::cmp_less(key.low % bytes_between_scans, bytes_on_disk(std::ssize(entry)))) {
    evict(folder, capacity_);
  }
}

}  // namespace tilery::runtime

std::string tilery::cache_directory() {
  using runtime::environment_variable;
  if (const auto chosen = environment_variable("TILERY_CACHE_DIR")) return *chosen;
  if (const auto caches = environment_variable("XDG_CACHE_HOME")) return *caches + "/tilery";
  if (const auto home = environment_variable("HOME")) return *home + "/.cache/tilery";
  return {};
}
