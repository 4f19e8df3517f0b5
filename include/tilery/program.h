#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "tilery/layout.h"
#include "tilery/tensor.h"

// What `compile` is made of, for bindings to other languages.
namespace tilery {

/// A captured function, planned and loaded. Threads may run one at once.
class TILERY_API Program {
 public:
  /// Memory must lie as far past a multiple of this as `Capture` was told.
  static constexpr int alignment = 16;
  static int skew_of(const void* memory) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(memory) % alignment);
  }

  /// Each list is in the order of the capture. An input that is written overlaps nothing else, and
  /// neither does an output.
  struct Call {
    std::span<void* const> inputs;
    std::span<const double> numbers;
    std::span<void* const> outputs;
    /// Stored tensors among that memory, which is then used on their terms: see `borrow`.
    std::span<const Tensor> holders{};
    /// A GPU's work goes to this `cudaStream_t` instead of Tilery's, and nothing waits for it.
    std::optional<void*> stream{};
  };

  /// False under a memory limit, and while this thread captures. The function itself runs then.
  static bool can_replay();
  /// A tensor for an output to fill before anything reads it, and its memory.
  static std::pair<Tensor, void*> allocate(const Shape& shape, DType dtype, Device device);

  /// False if the function raises an error for these values. No input is written then, and the
  /// caller should run the function itself. A stream that records a graph is not asked for errors.
  bool run(const Call& call) const;

  Device device() const;
  /// Whether it closes over borrowed memory in this range.
  bool reads(const void* memory, std::int64_t bytes) const;

 private:
  friend class Capture;
  struct State;

  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Lives while a function runs on tensors without values. It belongs to one thread.
class TILERY_API Capture {
 public:
  Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  /// Whether this thread is in one, or in the body of a loop or a branch.
  static bool is_running();
  static bool has_values(const Tensor& x);
  /// Whether any of `x`, which seldom is, is true. Without values it is taken not to be, and each
  /// run checks that as it does for errors.
  static bool happens(const Tensor& x);

  /// Row-major memory, not empty.
  Tensor add_input(const Shape& shape, DType dtype, Device device, int skew);
  /// A float64 of rank 0.
  Tensor add_number(Device device);
  /// Row-major and not empty. With no `skew`, it is aligned as Tilery's own memory is.
  void add_output(const Tensor& value, std::optional<int> skew);
  /// Has a region of an input take the values that it has in `whole`, which has the input's size.
  void add_write(int input, const Layout& region, const Tensor& whole);

  /// Whether `x` is the very tensor that `add_input` gave.
  bool is_input(const Tensor& x, int input) const;
  /// Whether the function has tried to read values, even if it has caught the error.
  bool has_refused_read() const;

  /// Nothing if it runs the user's own kernels, or spans devices. It is called once.
  std::optional<Program> finish();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// While one lives, an error of this thread that depends on values may wait for an evaluation.
class TILERY_API LateErrors {
 public:
  /// `may_wait` is asked for each, since a handler may stand ready for it.
  explicit LateErrors(bool (*may_wait)());
  LateErrors(const LateErrors&) = delete;
  LateErrors& operator=(const LateErrors&) = delete;
  /// Drops those that still wait.
  ~LateErrors();

  /// Throws the first, even if it has been thrown before.
  static void raise();

 private:
  bool (*outer_)();
};

}  // namespace tilery
