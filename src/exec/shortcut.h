#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "tilery/layout.h"
#include "tilery/tensor.h"

namespace tilery::exec {

/// The kernels that a function of two operands in the host's memory would run, with all their
/// numbers. To run them again takes no node, no key and no search.
class Shortcut {
 public:
  using Function = Tensor (*)(const Tensor&, const Tensor&);

  /// Null if the function needs more than fused kernels. It throws what the function throws.
  /// The caller has a lock, which this lets go of only if the layouts are new.
  static std::shared_ptr<const Shortcut> of(Function function, DType dtype, const Layout& a,
                                            const Layout& b);

  /// Each is a first element.
  void run(const std::byte* a, const std::byte* b, std::byte* result) const;

  /// Row-major.
  Layout result_layout;
  DType result_dtype = bool_;

 private:
  /// A pointer that the plan takes.
  struct Anchor {
    /// An operand's number, or 2 for the result.
    int owner;
    std::int64_t byte_offset;
  };

  static std::shared_ptr<const Shortcut> make(Function function, DType dtype, const Layout& a,
                                              const Layout& b);

  std::shared_ptr<const plan::Plan> plan_;
  std::vector<Anchor> anchors_;
  std::vector<std::uint64_t> scalars_;
};

}  // namespace tilery::exec
