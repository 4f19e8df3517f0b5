#include "index/syntax.h"

#include <fmt/format.h>

namespace tilery::index {
namespace {

std::uint64_t unsigned_size(std::int64_t x) {
  return x < 0 ? -static_cast<std::uint64_t>(x) : static_cast<std::uint64_t>(x);
}

std::string print(const Expr& expr, const std::set<Expr>& ceilings);

std::string print(const Atom& atom, bool is_ceiling, const std::set<Expr>& ceilings) {
  if (atom.kind == Atom::Kind::variable) return fmt::format("d{}", atom.var);
  const std::string operand = print(is_ceiling ? atom.operand * -1 : atom.operand, ceilings);
  const std::int64_t bound = atom.bound;
  if (atom.kind == Atom::Kind::clamp) return fmt::format("clamp({}, 0, {})", operand, bound);
  const bool bare = operand.find_first_of(" -") == std::string::npos;
  const char* division = is_ceiling ? "ceildiv" : "floordiv";
  return fmt::format("{} {} {}", bare ? operand : "(" + operand + ")",
                     atom.kind == Atom::Kind::mod ? "mod" : division, bound);
}

std::string print(const Expr& expr, const std::set<Expr>& ceilings) {
  std::string text;
  for (const auto& [coefficient, atom] : expr.terms()) {
    const bool is_ceiling = ceilings.contains(Expr(Term{1, atom}));
    const bool negative = (coefficient < 0) != is_ceiling;
    const auto factor = unsigned_size(coefficient);
    const bool infix = atom->kind == Atom::Kind::floor_div || atom->kind == Atom::Kind::mod;
    // Negation binds more tightly than a division.
    const bool bracketed = infix && (factor != 1 || (negative && text.empty()));
    if (!text.empty()) {
      text += negative ? " - " : " + ";
    } else if (negative) {
      text = "-";
    }
    const std::string name = print(*atom, is_ceiling, ceilings);
    text += bracketed ? "(" + name + ")" : name;
    if (factor != 1) text += fmt::format(" * {}", factor);
  }
  const std::int64_t constant = expr.constant();
  if (text.empty()) return std::to_string(constant);
  if (constant == 0) return text;
  return fmt::format("{} {} {}", text, constant > 0 ? '+' : '-', unsigned_size(constant));
}

std::string print_list(const Map& map, const std::set<Expr>& ceilings) {
  std::vector<std::string> items;
  for (const Expr& expr : map) items.push_back(print(expr, ceilings));
  return fmt::format("({})", fmt::join(items, ", "));
}

}  // namespace

std::string to_string(const Expr& expr) { return print(expr, {}); }

std::string to_string(const WrittenMap& map) {
  return print_list(identity_map(map.dimensions), {}) + " -> " +
         print_list(map.results, map.ceilings);
}

}  // namespace tilery::index
