#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

// Sanitizers do not see into generated code, but a page that faults does.
namespace tilery::runtime {

/// The end of each buffer that touches its guard page.
enum class Guard : std::uint8_t { none, start, end };

/// From TILERY_GUARD_PAGES.
Guard wanted_guard();

/// Null on failure. At the `end`, the memory is only as aligned as its size.
std::shared_ptr<std::byte> map_between_guard_pages(std::int64_t bytes, Guard guard);

}  // namespace tilery::runtime
