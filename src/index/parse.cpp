#include <algorithm>
#include <map>

#include "core/checked.h"
#include "index/map_lexer.h"
#include "index/syntax.h"

namespace tilery::index {
namespace {

constexpr std::int64_t max_terms = 512;
constexpr int max_divisions = 64;
/// The printer needs two for each division.
constexpr int max_parentheses = 200;

int division_depth(const Expr& expr) {
  int depth = 0;
  for (const Term& term : expr.terms()) {
    if (term.atom->kind == Atom::Kind::variable) continue;
    depth = std::max(depth, 1 + division_depth(term.atom->operand));
  }
  return depth;
}

/// -2^63 has no literal, so a map that holds it could not be read back.
void check_negatable(const Expr& expr) {
  const auto check = [](std::int64_t number) {
    if (number == INT64_MIN) fail<OverflowError>("the magnitude of {} overflows 64 bits", number);
  };
  check(expr.constant());
  for (const Term& term : expr.terms()) {
    check(term.coefficient);
    check_negatable(term.atom->operand);
  }
}

class Parser {
 public:
  Parser(std::string_view text, const AffineMap::Symbols& symbols)
      : lexer_(text), symbols_(symbols) {}

  WrittenMap parse() {
    const bool wrapped = lexer_.accept("affine_map");
    if (wrapped) lexer_.expect("<");
    list("(", ")", [&] { dimension(); });
    if (lexer_.token() == "[") list("[", "]", [&] { symbol(); });
    check_symbols_declared();
    lexer_.expect("->");
    list("(", ")", [&] { result(); });
    if (wrapped) lexer_.expect(">");
    lexer_.expect("");
    return std::move(map_);
  }

 private:
  void list(std::string_view open, std::string_view close, auto item) {
    lexer_.expect(open);
    if (lexer_.accept(close)) return;
    do item();
    while (lexer_.accept(","));
    if (!lexer_.accept(close)) lexer_.expected(fmt::format("',' or '{}'", close));
  }

  std::string_view new_name() {
    if (!lexer_.at_name()) lexer_.expected("a name");
    const auto name = lexer_.take();
    if (names_.contains(name)) lexer_.refuse(name, fmt::format("'{}' is declared twice", name));
    return name;
  }

  void dimension() {
    const auto name = new_name();
    if (map_.dimensions == max_rank) {
      lexer_.refuse(name, fmt::format("more than {} dimensions", max_rank));
    }
    names_[name] = Expr::variable(map_.dimensions++);
  }

  void symbol() {
    const auto name = new_name();
    const auto given = symbols_.find(std::string(name));
    if (given == symbols_.end()) {
      lexer_.refuse(name, fmt::format("the symbol '{}' is given no value", name));
    }
    names_[name] = checked(name, [&] { return Expr(given->second); });
  }

  void check_symbols_declared() const {
    for (const auto& [name, value] : symbols_) {
      if (names_.contains(name) && names_.at(name).is_constant()) continue;
      lexer_.refuse(lexer_.token(), fmt::format("'{}' is given a value but is no symbol", name));
    }
  }

  void result() {
    const auto start = lexer_.token();
    if (std::ssize(map_.results) == max_rank) {
      lexer_.refuse(start, fmt::format("more than {} results", max_rank));
    }
    const Expr value = sum();
    map_.results.push_back(checked(start, [&] { return value; }));
    earlier_terms_ += value.size();
  }

  Expr sum() {
    Expr left = product();
    while (lexer_.token() == "+" || lexer_.token() == "-") {
      const auto sign = lexer_.take();
      const Expr right = product();
      left = checked(sign, [&] { return sign == "+" ? left + right : left - right; });
    }
    return left;
  }

  Expr product() {
    constexpr std::string_view operators[] = {"*", "floordiv", "ceildiv", "mod"};
    Expr left = factor();
    while (std::ranges::count(operators, lexer_.token()) != 0) {
      const auto op = lexer_.take();
      const Expr right = factor();
      if (op == "*" && !left.is_constant() && !right.is_constant()) {
        lexer_.refuse(op, "a product of dimensions is not affine");
      }
      left = checked(op, [&] {
        if (op != "*") return divide(left, op, right);
        return right.is_constant() ? left * right.constant() : right * left.constant();
      });
    }
    return left;
  }

  Expr divide(const Expr& x, std::string_view op, const Expr& divisor) {
    if (!divisor.is_constant()) {
      lexer_.refuse(op, fmt::format("the divisor of {} depends on a dimension", op));
    }
    const auto c = divisor.constant();
    if (c <= 0) lexer_.refuse(op, fmt::format("the divisor of {} must be positive, not {}", op, c));
    if (op == "mod") return mod(x, c);
    if (op == "floordiv" || c == 1) return floor_div(x, c);
    return *map_.ceilings.insert(floor_div(x * -1, c)).first * -1;
  }

  Expr factor() {
    int sign = 1;
    while (lexer_.accept("-")) sign = -sign;
    if (lexer_.at_number()) return lexer_.take_number() * sign;
    if (lexer_.at_name()) {
      const auto name = lexer_.take();
      if (!names_.contains(name)) lexer_.refuse(name, fmt::format("'{}' is not declared", name));
      return names_.at(name) * sign;
    }
    if (lexer_.token() != "(") lexer_.expected("a number, a name or '('");
    if (const auto open = lexer_.take(); ++parentheses_ > max_parentheses) {
      lexer_.refuse(open, fmt::format("parentheses nest more than {} deep", max_parentheses));
    }
    const Expr inner = sum();
    lexer_.expect(")");
    --parentheses_;
    return inner * sign;
  }

  /// What `compute` gives, if it keeps the limits.
  Expr checked(std::string_view token, auto compute) const {
    try {
      Expr value = compute();
      if (const auto limit = broken_limit(value, earlier_terms_)) lexer_.refuse(token, *limit);
      return value;
    } catch (const OverflowError& error) {
      lexer_.refuse<OverflowError>(token, error.what());
    }
  }

  MapLexer lexer_;
  const AffineMap::Symbols& symbols_;
  std::map<std::string_view, Expr> names_;
  WrittenMap map_;
  std::int64_t earlier_terms_ = 0;
  int parentheses_ = 0;
};

}  // namespace

WrittenMap parse(std::string_view text, const AffineMap::Symbols& symbols) {
  return Parser(text, symbols).parse();
}

std::optional<std::string> broken_limit(const Expr& expr, std::int64_t other_terms) {
  if (expr.size() + other_terms > max_terms) return fmt::format("more than {} terms", max_terms);
  if (division_depth(expr) > max_divisions) {
    return fmt::format("divisions nest more than {} deep", max_divisions);
  }
  check_negatable(expr);
  return std::nullopt;
}

}  // namespace tilery::index
