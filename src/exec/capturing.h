#pragma once

#include "core/immovable.h"

namespace tilery::exec {

/// While one lives, this thread runs a user's function on parameters. They nest.
class Capturing : Immovable {
 public:
  /// The innermost, or null.
  static Capturing* current();

  /// Throws the error for an attempt to read what depends on a parameter.
  [[noreturn]] static void refuse_read();
  /// Whether there was one, even if its error was caught or replaced.
  bool has_refused() const { return has_refused_; }

 protected:
  Capturing();
  ~Capturing();

 private:
  Capturing* outer_;
  bool has_refused_ = false;
};

}  // namespace tilery::exec
