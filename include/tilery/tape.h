#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tilery/array.h"

// For bindings that take part in another library's differentiation, such as PyTorch's autograd.
namespace tilery {

/// A function of tensors, as the operations that were once written. It never changes.
class TILERY_API Recording {
 public:
  using Flags = std::vector<bool>;
  struct Split;
  struct State;

  explicit Recording(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The results are pending. An operand on another device than at first is moved.
  std::vector<Tensor> operator()(const std::vector<Tensor>& operands) const;

  /// Which results have a derivative by any of these operands, and the other way round.
  Flags results_of(const Flags& operands) const;
  Flags operands_of(const Flags& results) const;

  /// From the operands, and then a cotangent for each result that is `given`, to those of the
  /// operands that are `wanted`. It can be differentiated in its turn.
  Recording pullback(const Flags& wanted, const Flags& given) const;
  /// Likewise in two parts, so that nothing costly is computed twice.
  Split split(const Flags& varies) const;

 private:
  std::shared_ptr<const State> state_;
};

struct Recording::Split {
  /// It gives the results, and then what is saved.
  Recording forward;
  /// As `pullback`, with what is saved after the operands. It cannot be differentiated.
  std::function<Recording(const Flags& wanted, const Flags& given)> backward;
};

/// Records what this thread computes from its inputs, until it is stopped. What has no derivative
/// can be read meanwhile. Tapes, captures and transforms must end in the reverse of their order.
class TILERY_API Tape {
 public:
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// What stands for `value`, which is not empty. Inputs are numbered from 0.
  Tensor add_input(const Tensor& value, bool varies);
  /// The input that the base of `x` holds, if it holds nothing else.
  std::optional<std::size_t> input_in(const Array& x) const;
  /// Likewise, but it may have been written to during a pause.
  std::optional<std::size_t> input_behind(const Array& x) const;
  bool varies(const Array& x);

  /// Whether no transform or loop is being recorded inside it.
  bool is_innermost() const;
  /// All of each living base that holds an input, or is computed from those.
  std::vector<Array> pending() const;
  /// These as a function of at least one input, and the numbers of those. It makes the checks that
  /// have waited so far.
  std::pair<Recording, std::vector<std::size_t>> record(const std::vector<Array>& results);
  /// Makes the checks that such a function has left, before another library reads its results.
  void check();
  void stop();
  /// Gives a copy of its value to each living base that holds an input that does not vary.
  void release() const;

  /// All of the base of `x`, unless it has none, or another library has that memory.
  static std::optional<Array> whole(const Array& x);
  static bool was_written(const Array& x);
  /// Has a base hold `value`, as one that was never written. `is_changed` tells its ties.
  static void replace(const Array& whole, const Tensor& value, bool is_changed);

  /// `x` with no derivative. Each sees the other's writes, which change no derivative.
  static Array detached(const Array& x);
  /// Whether `detached(source)` gave `x`.
  static bool is_detached_from(const Array& x, const Array& source);
  /// What an array is, if it has a base of its own only while it is recorded: `view[integers]`.
  struct Origin {
    Array view;
    std::vector<Array> integers;
    bool is_detached;
  };
  /// For a view by integers that have no values, or one that is detached.
  static std::optional<Origin> origin_of(const Array& x);
  /// `value`, with the derivative of `other`, which has its type.
  static Tensor sloped_as(const Tensor& value, const Tensor& other);
  /// Until the next call, this thread asks `is_paused`, which may be null, whenever an array that
  /// is being differentiated is used. In a pause, each is as if it were detached.
  static void pause_when(std::add_pointer_t<bool()> is_paused);
  /// Detaches a new view, if it is made in a pause.
  static void follow_pause(Array& view);
  /// `x`, or in a tape its value as a constant, for a number that the user asks for.
  static Array for_reading(const Array& x);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tilery
