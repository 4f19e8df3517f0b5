#include "padding.h"

#include "convert.h"

namespace tilery::cli {

std::vector<PadWidth> pad_widths(const Arguments& a, std::string_view name) {
  const auto* outer = std::get_if<Sequence>(&a.value(name));
  const bool is_nested =
      outer && !outer->items().empty() && std::holds_alternative<Sequence>(outer->items().front());
  std::vector<PadWidth> widths;
  for (const auto& entry : is_nested ? outer->items() : std::vector{a.value(name)}) {
    const auto pair = to_integers(entry);
    if (pair.empty() || pair.size() > 2) a.reject(name, "expected (before, after) pairs");
    widths.push_back({pair.front(), pair.back()});
  }
  return widths;
}

PadMode pad_mode(const Arguments& a) {
  const auto mode = a.text("mode", "constant");
  if (const auto known = pad_mode_from_name(mode)) return *known;
  a.reject("mode", "expected 'constant', 'edge', 'reflect' or 'wrap', not '" + mode + "'");
}

}  // namespace tilery::cli
