#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "core/immovable.h"
#include "runtime/backend.h"
#include "tile/cutter.h"
#include "tilery/streaming.h"

namespace tilery::exec {

/// Where a buffer of a streamed job lies: address 0 is `origin` bytes into `buffer`.
struct Home {
  runtime::BufferPtr buffer{};
  std::int64_t origin = 0;
  /// Memory that each member of the team has a copy of, all zeros where it has not written.
  bool is_combined = false;
};

/// What a `Streaming` object stands for. A quarter of the limit is for results that stay in
/// memory, and the rest for stages.
class Scope {
 public:
  /// It counts for the calling thread until the last pointer to it goes.
  static std::shared_ptr<Scope> open(StreamingOptions options);

  /// The one that counts for tensors on `device`, if any.
  static std::shared_ptr<Scope> current(Device device);

  /// While one exists, what runs inside a tile or a callback is not streamed in turn.
  class Pause : Immovable {
   public:
    explicit Pause(Scope& scope) : scope_(scope) { ++scope_.pauses_; }
    ~Pause() { --scope_.pauses_; }

   private:
    Scope& scope_;
  };

  const StreamingOptions& options() const { return options_; }
  const runtime::Backend& backend() const { return backend_; }
  /// Null if this process is alone.
  Team* team() const { return options_.team.get(); }

  /// In memory while there is room, and else in a scratch file. The whole team must call it.
  Home allocate(std::int64_t bytes);
  /// The same for this process alone.
  runtime::BufferPtr allocate_alone(std::int64_t bytes) { return allocate(bytes, nullptr).buffer; }
  /// Shared by `team`, which may be null.
  std::shared_ptr<runtime::File> scratch_file(std::int64_t bytes, Team* team) const;

  /// For each, whether kernels cannot use it where it lies. The whole team must call it, and gets
  /// one answer, since its members must cut the same tiles.
  std::vector<bool> must_stage(std::span<const Home> homes) const;
  /// Whether that is certain for what `allocate` would give.
  bool must_stage(std::int64_t bytes) const;

  /// For work that takes `working_bytes` for each point of a tile.
  tiles::TileLimits tile_limits(std::int64_t working_bytes) const;
  /// The least limit under which a tile fits that takes so much in all.
  std::int64_t limit_for(std::int64_t tile_bytes) const;

  /// So many tiles are on their way at once.
  int stage_count() const;
  /// One that is not in use, of at least `bytes` and at most `max_bytes`.
  runtime::Stage& stage(int number, std::int64_t bytes, std::int64_t max_bytes);
  /// Waits for those that a failure left in use.
  void drop_stages() { stages_.clear(); }

 private:
  struct SizedStage {
    std::unique_ptr<runtime::Stage> stage;
    std::int64_t bytes = 0;
  };

  explicit Scope(StreamingOptions options);

  Home allocate(std::int64_t bytes, Team* team);
  std::int64_t limit() const { return options_.memory_limit.value_or(INT64_MAX); }
  std::int64_t room_for_results() const { return limit() / 4; }

  StreamingOptions options_;
  const runtime::Backend& backend_;
  /// Results may outlive the scope.
  std::shared_ptr<std::atomic<std::int64_t>> resident_bytes_;
  std::vector<SizedStage> stages_;
  int pauses_ = 0;
};

}  // namespace tilery::exec
