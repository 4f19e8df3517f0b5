#include "exec/streaming/scope.h"

#include <algorithm>
#include <cstring>

#include "core/checked.h"
#include "exec/devices.h"
#include "exec/streaming/team.h"
#include "runtime/environment.h"
#include "runtime/host_memory.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

/// One is filled, one computed and one emptied.
constexpr int queued_stages = 3;
/// Larger tiles gain little, and a GPU idles longer while the first and the last are copied.
constexpr std::int64_t host_tile_bytes = std::int64_t{64} << 20;
constexpr std::int64_t queued_tile_bytes = std::int64_t{32} << 20;

/// The innermost is last.
thread_local std::vector<std::weak_ptr<Scope>> open_scopes;

}  // namespace

Scope::Scope(StreamingOptions options)
    : options_(std::move(options)),
      backend_(backend_of(options_.device)),
      resident_bytes_(std::make_shared<std::atomic<std::int64_t>>()) {
  if (limit() <= 0)
    fail<ValueError>("streaming: the memory limit is {} bytes; it must be positive", limit());
  if (size_of(team()) == 1) options_.team.reset();
  const runtime::Work work;
  together(team(), [&] { backend().require(); });
}

std::shared_ptr<Scope> Scope::open(StreamingOptions options) {
  const std::shared_ptr<Scope> scope(new Scope(std::move(options)));
  std::erase_if(open_scopes, [](const auto& other) { return other.expired(); });
  open_scopes.push_back(scope);
  return scope;
}

std::shared_ptr<Scope> Scope::current(Device device) {
  if (device != Device::cpu()) return nullptr;
  for (; !open_scopes.empty(); open_scopes.pop_back()) {
    if (auto scope = open_scopes.back().lock()) return scope->pauses_ == 0 ? scope : nullptr;
  }
  return nullptr;
}

Home Scope::allocate(std::int64_t bytes) { return allocate(bytes, team()); }

Home Scope::allocate(std::int64_t bytes, Team* team) {
  Home home;
  if (for_any(team, bytes > room_for_results() - *resident_bytes_)) {
    const auto file = scratch_file(bytes, team);
    together(team, [&] { home.buffer = runtime::map_to_fill(file, bytes); });
    return home;
  }
  together(team, [&] {
    runtime::BufferPtr memory = runtime::allocate_host(bytes);
    *resident_bytes_ += bytes;
    home.buffer = {memory.get(), [memory, resident = resident_bytes_](auto*) mutable {
                     *resident -= memory->bytes;
                     memory.reset();
                   }};
    home.is_combined = team != nullptr;
    if (home.is_combined) std::memset(home.buffer->data, 0, static_cast<std::size_t>(bytes));
  });
  return home;
}

std::shared_ptr<runtime::File> Scope::scratch_file(std::int64_t bytes, Team* team) const {
  // /tmp is often memory itself.
  const std::string folder = options_.scratch_folder.value_or(
      runtime::environment_variable("TMPDIR").value_or("/var/tmp"));
  return common_file(
      team, folder, bytes,
      fmt::format("streaming: cannot keep {} bytes of scratch in '{}'", bytes, folder));
}

std::vector<bool> Scope::must_stage(std::span<const Home> homes) const {
  std::vector<std::uint8_t> is_staged;
  for (const Home& home : homes) {
    is_staged.push_back(home.buffer && (!backend_.has_host_memory() ||
                                        home.buffer->origin == runtime::Buffer::Origin::mapped));
  }
  // One member may have read a file that another had to leave on disk.
  if (team() != nullptr) team()->combine(std::as_writable_bytes(std::span(is_staged)));
  return {is_staged.begin(), is_staged.end()};
}

bool Scope::must_stage(std::int64_t bytes) const {
  return !backend_.has_host_memory() || bytes > room_for_results();
}

int Scope::stage_count() const { return backend_.is_queued() ? queued_stages : 1; }

tiles::TileLimits Scope::tile_limits(std::int64_t working_bytes) const {
  const auto most = (limit() - room_for_results()) / stage_count();
  const auto preferred = backend_.is_queued() ? queued_tile_bytes : host_tile_bytes;
  return {std::min(most, preferred), most, INT64_MAX, working_bytes};
}

std::int64_t Scope::limit_for(std::int64_t tile_bytes) const {
  const auto staged = saturating_mul(tile_bytes, stage_count());
  return saturating_add(staged, ceil_div(staged, 3));
}

runtime::Stage& Scope::stage(int number, std::int64_t bytes, std::int64_t max_bytes) {
  stages_.resize(stage_count());
  SizedStage& own = stages_[number];
  if (own.stage && own.bytes >= bytes && own.bytes <= max_bytes) return *own.stage;
  own.stage.reset();
  runtime::release_cached_host_memory();
  // Tiles differ in size, and pinning memory is slow.
  own.bytes = std::min(bytes + bytes / 2, max_bytes);
  own.stage = backend().make_stage(std::max<std::int64_t>(own.bytes, 1));
  return *own.stage;
}

}  // namespace tilery::exec
