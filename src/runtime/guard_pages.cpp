#include "runtime/guard_pages.h"

#include <sys/mman.h>

#include "core/checked.h"
#include "core/fail.h"
#include "runtime/environment.h"
#include "runtime/linux/system.h"

namespace tilery::runtime {

Guard wanted_guard() {
  const auto side = environment_variable("TILERY_GUARD_PAGES");
  if (!side) return Guard::none;
  if (side == "start") return Guard::start;
  if (side == "end") return Guard::end;
  fail<ValueError>("TILERY_GUARD_PAGES must be 'start' or 'end', not '{}'", *side);
}

std::shared_ptr<std::byte> map_between_guard_pages(std::int64_t bytes, Guard guard) {
  const std::int64_t page = page_bytes();
  const std::int64_t usable = ceil_div(bytes, page) * page;
  const std::int64_t length = usable + 2 * page;
  void* mapped = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> pages(mapped, [length](void* start) { munmap(start, length); });
  std::byte* first = static_cast<std::byte*>(mapped) + page;
  if (mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) return nullptr;
  return {pages, guard == Guard::start ? first : first + usable - bytes};
}

}  // namespace tilery::runtime
