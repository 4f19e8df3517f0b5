#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

// What Linux offers beyond POSIX. Another system would replace this folder.
namespace tilery::runtime {

/// Those that this thread may run on. Nothing if they are too many to count.
std::optional<int> core_count();

/// No other thread of the machine has it at the same time.
std::int64_t thread_number();

/// It may also return for no reason.
void sleep_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value);
void wake_sleepers(std::atomic<std::uint32_t>& word, int count);

/// 4, 16 or 64 KiB on ARM.
std::int64_t page_bytes();

enum class PageAdvice {
  huge,  ///< back them with huge pages
  drop,  ///< free them; their file keeps what they hold
};

/// `start` begins a page. The system is free to do nothing.
void advise_pages(void* start, std::int64_t bytes, PageAdvice advice);

/// Whether it could read them all without waiting for a disk. Some file systems never can.
bool read_if_cached(int descriptor, std::span<std::byte> bytes, std::int64_t offset);

/// The descriptor of a new file that no folder lists, or -1 if the file system has no such files.
int open_unnamed(const std::filesystem::path& folder);
/// Lists such a file. On failure, `errno` has the cause.
bool give_name(int descriptor, const std::filesystem::path& name);

}  // namespace tilery::runtime
