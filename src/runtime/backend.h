#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/immovable.h"
#include "runtime/buffer.h"
#include "runtime/stage.h"
#include "schedule/schedule.h"

namespace tilery::runtime {

/// Generated code and all the numbers that it needs, except buffers and scalars. Those are the
/// user's, and then the results of the plan's formulas.
class Launch : Immovable {
 public:
  virtual ~Launch() = default;

  virtual const std::string& source() const = 0;
  /// Lanes, tiles or grid, for `explain`.
  virtual std::string geometry(std::span<const std::uint64_t> scalars) const = 0;

  virtual schedule::MergeOrder merge_order() const = 0;

  /// Compiles the source or finds it in a cache. Comes once, before any `run`.
  virtual void load() = 0;
  /// Both spans are indexed by the kernel's numbers. Threads may run one launch at once.
  virtual void run(std::span<std::byte* const> buffers,
                   std::span<const std::uint64_t> scalars) const = 0;
};

/// One device. Only what touches memory or runs code needs the hardware to be there.
class Backend : Immovable {
 public:
  virtual ~Backend() = default;

  virtual const schedule::Tuning& tuning() const = 0;
  /// Generated code may take every buffer that it is given to start at a multiple of this.
  virtual int pointer_alignment() const = 0;
  virtual std::vector<std::unique_ptr<Launch>> lower(const schedule::Schedule& schedule) const = 0;

  /// Whether its memory is the host's: host code may touch it, and kernels may read a mapped file.
  virtual bool has_host_memory() const = 0;
  /// Whether kernels may still be running when their launch returns.
  virtual bool is_queued() const = 0;
  /// Whether kernels need each number to lie at a multiple of its size.
  virtual bool needs_alignment() const = 0;

  /// A DeviceError says what is missing.
  virtual void require() const = 0;
  virtual std::string description() const = 0;
  virtual BufferPtr allocate(std::int64_t bytes) const = 0;
  virtual void upload(void* device, const void* host, std::int64_t bytes) const = 0;
  virtual void download(void* host, const void* device, std::int64_t bytes) const = 0;
  virtual void synchronize() const = 0;
  virtual std::unique_ptr<Stage> make_stage(std::int64_t bytes) const = 0;

  // A device that is not queued needs none of the rest.

  /// Drops borrowed buffers once the work that is queued now has finished. It does not wait.
  virtual void hold_until_done(std::vector<BufferPtr>&& /*buffers*/) const {}
  /// Waits while too much is held in that way.
  virtual void limit_held() const {}
  /// A holder of `buffer` for another library, which may drop it while its own work is queued.
  virtual std::shared_ptr<const void> lend(BufferPtr buffer) const { return buffer; }

  virtual void* stream() const { return nullptr; }
  /// Calls `work`, for which this thread's launches and allocations go to another library's stream.
  /// It frees all that it allocates.
  virtual void on_stream(void* /*stream*/, const std::function<void()>& work) const { work(); }
  /// Whether that stream records its work for later, so that no result can be waited for.
  virtual bool is_recording() const { return false; }
  /// Makes later work on another stream wait for all that is queued on ours.
  virtual void make_wait(void* /*other_stream*/) const {}
  /// Makes our later work come after all that other libraries have queued.
  virtual void follow_other_libraries() const {}
};

}  // namespace tilery::runtime
