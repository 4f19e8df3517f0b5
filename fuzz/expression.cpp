#include "fuzz.h"
#include "language/evaluator.h"
#include "tilery/tilery.h"

using namespace tilery;

// It also builds the graph, which runs each function's checks of its arguments.
void try_input(std::string_view text) {
  static const cli::Variables variables{
      {"x", asarray<float>({1, -2, 3, 4, 5, 6}, {2, 3})},
      {"a", asarray<double>({2, 1, 1, 3}, {2, 2})},
      {"i", asarray({1, 0, 1})},
  };
  // What evaluates at the call may be of any size. This stops it, as Ctrl-C would.
  set_supervisor({.check = [](void*) { throw Error("it takes long"); }});
  try {
    cli::evaluate(text, cli::parse(text), variables, Device::cpu());
  } catch (const Error& error) {
    require(*error.what() != '\0');
  }
}
