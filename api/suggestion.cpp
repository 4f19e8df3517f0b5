#include "api/suggestion.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace tilery::api {
namespace {

/// NumPy's and PyTorch's names, where spelling alone would not lead to the standard's.
constexpr std::array<std::string_view, 2> other_names[] = {
    {"absolute", "abs"},
    {"amax", "max"},
    {"amin", "min"},
    {"arccos", "acos"},
    {"arccosh", "acosh"},
    {"arcsin", "asin"},
    {"arcsinh", "asinh"},
    {"arctan", "atan"},
    {"arctan2", "atan2"},
    {"arctanh", "atanh"},
    {"array", "asarray"},
    {"average", "mean"},
    {"cat", "concat"},
    {"concatenate", "concat"},
    {"conjugate", "conj"},
    {"cumprod", "cumulative_prod"},
    {"cumsum", "cumulative_sum"},
    {"ddof", "correction"},
    {"diag", "diagonal"},
    {"dim", "axis"},
    {"flatten", "reshape"},
    {"identity", "eye"},
    {"ln", "log"},
    {"mod", "remainder"},
    {"percentile", "quantile"},
    {"power", "pow"},
    {"ravel", "reshape"},
    {"transpose", "permute_dims"},
    {"unique", "unique_values"},
    {"unsqueeze", "expand_dims"},
};

/// The letters to insert, delete, replace or swap with a neighbour, whatever their case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(a[i - 1]) == std::tolower(b[j - 1]);
  };
  std::vector<std::size_t> earlier(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    earlier.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (same(i, j) ? 0 : 1)});
      const bool is_swap = i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j);
      if (is_swap) row[j] = std::min(row[j], earlier[j - 2] + 1);
    }
  }
  return row.back();
}

std::string_view nearest_name(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr std::size_t longest_name = 64;
  for (const auto& [theirs, ours] : other_names) {
    if (name == theirs && std::ranges::count(known, ours) > 0) return ours;
  }
  if (name.size() > longest_name) return {};
  std::string_view nearest;
  std::size_t least = (name.size() + 1) / 3 + 1;
  for (const std::string_view candidate : known) {
    const auto distance = edit_distance(name, candidate);
    // Of two as near, a slip of one key is likelier than a missing or added one.
    const bool wins_tie = !nearest.empty() && distance == least && nearest.size() != name.size() &&
                          candidate.size() == name.size();
    if (distance >= least && !wins_tie) continue;
    nearest = candidate;
    least = distance;
  }
  return nearest;
}

}  // namespace

std::string suggestion(std::string_view name, const std::vector<std::string_view>& known) {
  const std::string nearest(nearest_name(name, known));
  return nearest.empty() ? "" : "; did you mean '" + nearest + "'?";
}

}  // namespace tilery::api
