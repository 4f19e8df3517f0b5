#include <array>

#include "functions.h"
#include "tilery/sorting.h"

namespace tilery::cli {
namespace {

constexpr std::array<std::string_view, 4> unique_all_fields{"values", "indices", "inverse_indices",
                                                            "counts"};
constexpr std::array<std::string_view, 2> unique_counts_fields{"values", "counts"};
constexpr std::array<std::string_view, 2> unique_inverse_fields{"values", "inverse_indices"};

Function sorting(Tensor (*order)(const Tensor&, const SortOptions&)) {
  return {"x axis? * descending? stable?", [order](const Arguments& a) {
            return order(a.tensor("x"),
                         {a.axis("axis", -1), a.flag("descending", false), a.flag("stable", true)});
          }};
}

Value call_searchsorted(const Arguments& a) {
  const auto side = side_from_name(a.text("side", "left"));
  if (!side) a.reject("side", "expected 'left' or 'right'");
  SearchOptions options{.side = *side};
  if (a.has("sorter")) options.sorter = a.tensor("sorter");
  return searchsorted(a.tensor("x1"), a.operand("x2"), options);
}

Value call_unique_all(const Arguments& a) {
  const auto [values, indices, inverse, counts] = unique_all(a.tensor("x"));
  return Sequence(Sequence::Kind::tuple, {values, indices, inverse, counts}, unique_all_fields);
}

Value call_unique_counts(const Arguments& a) {
  const auto [values, counts] = unique_counts(a.tensor("x"));
  return Sequence(Sequence::Kind::tuple, {values, counts}, unique_counts_fields);
}

Value call_unique_inverse(const Arguments& a) {
  const auto [values, inverse] = unique_inverse(a.tensor("x"));
  return Sequence(Sequence::Kind::tuple, {values, inverse}, unique_inverse_fields);
}

Value call_median(const Arguments& a) {
  return median(a.tensor("x"), {a.axes("axis"), a.flag("keepdims", false)});
}

Value call_quantile(const Arguments& a) {
  return quantile(a.tensor("x"), a.operand("q"), {a.axes("axis"), a.flag("keepdims", false)});
}

}  // namespace

FunctionTable sorting_functions() {
  return {
      {"sort", sorting(sort)},
      {"argsort", sorting(argsort)},
      {"searchsorted", {"x1 x2 side? sorter?", call_searchsorted}},
      {"unique_all", {"x", call_unique_all}},
      {"unique_counts", {"x", call_unique_counts}},
      {"unique_inverse", {"x", call_unique_inverse}},
      {"unique_values", {"x", [](const Arguments& a) { return unique_values(a.tensor("x")); }}},
      {"median", {"x axis? * keepdims?", call_median}},
      {"quantile", {"x q axis? * keepdims?", call_quantile}},
  };
}

}  // namespace tilery::cli
