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
constexpr int gpu_stages = 3;
/// Larger tiles gain little, and a GPU idles longer while the first and the last are copied.
constexpr std::int64_t cpu_tile_bytes = std::int64_t{64} << 20;
constexpr std::int64_t gpu_tile_bytes = std::int64_t{32} << 20;

/// The innermost is last.
thread_local std::vector<std::weak_ptr<Scope>> open_scopes;

}  // namespace

Scope::Scope(StreamingOptions options)
    : options_(std::move(options)), resident_bytes_(std::make_shared<std::atomic<std::int64_t>>()) {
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
  if (device.is_cuda()) return nullptr;
  for (; !open_scopes.empty(); open_scopes.pop_back()) {
    if (auto scope = open_scopes.back().lock()) return scope->pauses_ == 0 ? scope : nullptr;
  }
  return nullptr;
}

const runtime::Backend& Scope::backend() const { return backend_of(options_.device); }

Home Scope::allocate(std::int64_t bytes) { return allocate(bytes, team()); }

Home Scope::allocate(std::int64_t bytes, Team* team) {
  Home home;
  if (for_any(team, bytes > room_for_results() - *resident_bytes_)) {
    // /tmp is often memory itself.
    const std::string folder = options_.scratch_folder.value_or(
        runtime::environment_variable("TMPDIR").value_or("/var/tmp"));
    const auto file = common_file(
        team, folder, bytes,
        fmt::format("streaming: cannot keep {} bytes of scratch in '{}'", bytes, folder));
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

std::vector<bool> Scope::must_stage(std::span<const Home> homes) const {
  std::vector<std::uint8_t> is_staged;
  for (const Home& home : homes) {
    is_staged.push_back(home.buffer && (options_.device.is_cuda() ||
                                        home.buffer->origin == runtime::Buffer::Origin::mapped));
  }
  // One member may have read a file that another had to leave on disk.
  if (team() != nullptr) team()->combine(std::as_writable_bytes(std::span(is_staged)));
  return {is_staged.begin(), is_staged.end()};
}

bool Scope::must_stage(std::int64_t bytes) const {
  return options_.device.is_cuda() || bytes > room_for_results();
}

int Scope::stage_count() const { return options_.device.is_cuda() ? gpu_stages : 1; }

tiles::TileLimits Scope::tile_limits(int weight) const {
  const auto most = (limit() - room_for_results()) / stage_count() / weight;
  return {std::min(most, options_.device.is_cuda() ? gpu_tile_bytes : cpu_tile_bytes), most};
}

std::int64_t Scope::limit_for(std::int64_t tile_bytes, int weight) const {
  const auto staged = saturating_mul(tile_bytes, std::int64_t{stage_count()} * weight);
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
