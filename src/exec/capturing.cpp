#include "exec/capturing.h"

#include <utility>

#include "core/fail.h"

namespace tilery::exec {
namespace {

constinit thread_local Capturing* innermost = nullptr;

}  // namespace

Capturing::Capturing() : outer_(std::exchange(innermost, this)) {}
Capturing::~Capturing() { innermost = outer_; }

Capturing* Capturing::current() { return innermost; }

graph::NodePtr Capturing::resolved(graph::NodePtr node) {
  for (Capturing* each = innermost; each != nullptr; each = each->outer_) {
    node = each->with_values(node);
  }
  return node;
}

void Capturing::make_known_checks() {
  for (Capturing* each = innermost; each != nullptr; each = each->outer_) each->make_checks();
}

void Capturing::refuse_read() {
  if (innermost == nullptr) {
    fail<TypeError>(
        "a traced value stands for every element at once, so it cannot be read or branched on; "
        "choose with where(), minimum() or maximum(). Nor does one outlive its function: return "
        "it, and pass it to a custom rule as an argument that may vary");
  }
  for (Capturing* each = innermost; each != nullptr; each = each->outer_) each->has_refused_ = true;
  fail<TypeError>(
      "a tensor has no values while a function is captured or mapped, so it cannot be read, "
      "branched on, written to an array from outside, moved to another device or decide a shape; "
      "use where(), cond() or while_loop()");
}

}  // namespace tilery::exec
