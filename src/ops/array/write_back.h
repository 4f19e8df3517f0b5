#pragma once

#include <memory>
#include <vector>

#include "ops/array/base.h"

namespace tilery::ops {

/// Takes the values of bases that have left their homes back there.
class WriteBack {
 public:
  explicit WriteBack(const std::vector<std::shared_ptr<Base>>& bases);

  /// Computes each into its home, unless that would change `results` or a base that is newer than
  /// `start`. The others are computed aside, together with `results`.
  void compute(const std::vector<Tensor>& results, std::uint64_t start);
  /// Computes them aside, but drops those that would take long.
  void compute_brief_ones();
  /// Copies what was computed aside.
  void copy_home() const;

 private:
  struct Write {
    /// Null once it is done.
    std::shared_ptr<Base> base;
    Tensor home;
    Tensor value;
  };

  /// `write`, and those of its shape that its value is built on.
  std::vector<Write*> with_inputs(Write& write);
  static void write_directly(std::span<Write* const> group, const std::vector<Tensor>& results,
                             std::uint64_t start);

  /// In the order of the program.
  std::vector<Write> writes_;
};

}  // namespace tilery::ops
