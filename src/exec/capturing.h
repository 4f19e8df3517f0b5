#pragma once

#include "core/immovable.h"
#include "graph/node.h"

namespace tilery::exec {

/// While one lives, this thread runs a user's function on parameters. They nest.
class Capturing : Immovable {
 public:
  /// The innermost, or null.
  static Capturing* current();

  /// A node with the values of one that is traced, if they are known. Else it is traced too.
  static graph::NodePtr resolved(graph::NodePtr node);
  /// Has each scope make those of its checks whose values it knows.
  static void make_known_checks();

  /// Throws the error for an attempt to read what depends on a parameter.
  [[noreturn]] static void refuse_read();
  /// Whether there was one, even if its error was caught or replaced.
  bool has_refused() const { return has_refused_; }

 protected:
  Capturing();
  ~Capturing();

  /// The same value, with those of its own parameters put in, if it knows them.
  virtual graph::NodePtr with_values(const graph::NodePtr& node) { return node; }
  virtual void make_checks() {}

 private:
  Capturing* outer_;
  bool has_refused_ = false;
};

}  // namespace tilery::exec
