#include "cuda/memory.h"

namespace tilery::cuda {
namespace {

class PinnedStage final : public runtime::Stage {
 public:
  PinnedStage(const Queue& queue, runtime::BufferPtr twin)
      : queue_(queue), twin_(std::move(twin)) {}

  /// Apart from the constructor, so that the destructor frees what it got before a failure.
  void open() {
    const ContextScope scope(queue_.context);
    driver().allocate_pinned(&host_, static_cast<std::size_t>(twin_->bytes), 0);
    driver().create_stream(&copies_.stream, 0);
    queue_.make_wait(copies_.stream);
  }

  ~PinnedStage() override {
    release_in(queue_.context, [&](const Driver& api) {
      if (copies_.stream != nullptr) {
        api.synchronize.attempt(copies_.stream);
        api.destroy_stream.attempt(copies_.stream);
      }
      if (host_ != nullptr) api.free_pinned.attempt(host_);
    });
  }

  std::byte* host() const override { return static_cast<std::byte*>(host_); }
  std::byte* device() const override { return twin_->data; }

  void send(std::int64_t bytes) override {
    if (bytes == 0) return;
    const ContextScope scope(queue_.context);
    driver().upload(device(), host(), static_cast<std::size_t>(bytes), copies_.stream);
    copies_.make_wait(queue_.stream);
  }

  void fetch(std::int64_t offset, std::int64_t bytes) override {
    queue_.make_wait(copies_.stream);
    const ContextScope scope(queue_.context);
    driver().download(host() + offset, device() + offset, static_cast<std::size_t>(bytes),
                      copies_.stream);
  }

  void wait() override { copies_.wait(); }

 private:
  const Queue& queue_;
  runtime::BufferPtr twin_;
  /// The same context, with the stream of this stage.
  Queue copies_{queue_.context, nullptr};
  void* host_ = nullptr;
};

}  // namespace

std::unique_ptr<runtime::Stage> make_stage(const Queue& queue, runtime::BufferPtr twin) {
  auto stage = std::make_unique<PinnedStage>(queue, std::move(twin));
  stage->open();
  return stage;
}

}  // namespace tilery::cuda
