#include "functions.h"
#include "tilery/grids.h"

namespace tilery::cli {
namespace {

Value call_meshgrid(const Arguments& a) {
  const std::string indexing = a.text("indexing", "xy");
  if (indexing != "xy" && indexing != "ij") a.reject("indexing", "expected 'xy' or 'ij'");
  const auto grids =
      meshgrid(a.tensors("arrays"), indexing == "xy" ? GridIndexing::xy : GridIndexing::ij);
  return Sequence(Sequence::Kind::list, {grids.begin(), grids.end()});
}

Value call_diff(const Arguments& a) {
  const auto end = [&](std::string_view name) {
    return a.has(name) ? std::optional(a.operand(name)) : std::nullopt;
  };
  return diff(a.tensor("x"),
              {a.axis("axis", -1), a.integer("n", 1), end("prepend"), end("append")});
}

}  // namespace

FunctionTable grid_functions() {
  using A = const Arguments&;
  return {
      {"tril", {"x k?", [](A a) { return tril(a.tensor("x"), a.integer("k", 0)); }}},
      {"triu", {"x k?", [](A a) { return triu(a.tensor("x"), a.integer("k", 0)); }}},
      {"meshgrid", {"*arrays indexing?", call_meshgrid}},
      {"diff", {"x * axis? n? prepend? append?", call_diff}},
  };
}

}  // namespace tilery::cli
