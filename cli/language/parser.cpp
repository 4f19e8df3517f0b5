#include "parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/suggestion.h"
#include "functions.h"
#include "operators.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

using Action = Instruction::Action;

/// Of brackets, signs and powers. It bounds the parser's recursion.
constexpr int max_nesting = 200;
/// Just under what Linux allows one argument.
constexpr std::size_t max_source_bytes = 120'000;

bool is_assignment(const Token& token) {
  return token.kind == Token::Kind::symbol && token.text.ends_with('=') &&
         precedence_of(token.text) == Precedence::none;
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source), tokens_(tokenize(source)) {}

  std::vector<Step> program() {
    std::vector<Step> steps;
    for (;;) {
      while (accept(";")) {
      }
      if (at_end() && !steps.empty()) return steps;
      steps.push_back(step());
      if (!at_end() && !at(";")) expected("an operator");
    }
  }

 private:
  const Token& peek() const { return tokens_[next_]; }
  const Token& take() { return tokens_[next_++]; }
  bool at_end() const { return peek().kind == Token::Kind::end; }
  bool at(std::string_view symbol) const { return peek().text == symbol; }

  bool accept(std::string_view symbol) {
    if (!at(symbol)) return false;
    ++next_;
    return true;
  }

  [[noreturn]] void reject(std::string_view problem) const {
    syntax_error(source_, peek().offset, problem);
  }

  [[noreturn]] void expected(std::string_view what, std::string_view advice = "") const {
    if (at("and") || at("or") || at("not")) reject("use &, | and ~ for 'and', 'or' and 'not'");
    if (at_end()) reject(fmt::format("expected {}, but the expression ends", what));
    reject(fmt::format("expected {}, not '{}'{}", what, peek().text, advice));
  }

  void emit(Action action, const Token& token, std::size_t count = 0) {
    code_.push_back({action, token, count});
  }

  /// Whether a name and at most one subscript are followed by an assignment.
  bool at_target() const {
    if (peek().kind != Token::Kind::name) return false;
    auto after = next_ + 1;
    if (tokens_[after].text == "[") {
      int depth = 0;
      do {
        depth += (tokens_[after].text == "[") - (tokens_[after].text == "]");
        ++after;
      } while (depth > 0 && tokens_[after].kind != Token::Kind::end);
    }
    return is_assignment(tokens_[after]);
  }

  /// Whether names with commas between them are followed by "=".
  bool at_names_to_unpack() const {
    auto last = next_;
    while (tokens_[last].kind == Token::Kind::name && tokens_[last + 1].text == ",") last += 2;
    return last > next_ && tokens_[last].kind == Token::Kind::name && tokens_[last + 1].text == "=";
  }

  Step step() {
    Step result;
    if (at_names_to_unpack()) {
      do {
        result.unpacked.push_back(take());
      } while (accept(","));
      result.assignment = take();
    } else if (at_target()) {
      result.target = take();
      if (accept("[")) index();
      result.index = std::exchange(code_, {});
      result.assignment = take();
    }
    one_or_tuple(&Parser::expression, ";");
    if (is_assignment(peek())) reject("only NAME and NAME[...] can be assigned to");
    result.value = std::exchange(code_, {});
    return result;
  }

  /// One item, or with a comma a tuple of them. Stops before `closing`.
  void one_or_tuple(void (Parser::*item)(), std::string_view closing) {
    const auto& first = peek();
    (this->*item)();
    if (!at(",")) return;
    std::size_t count = 1;
    for (; accept(",") && !at(closing) && !at_end(); ++count) (this->*item)();
    emit(Action::tuple, first, count);
  }

  void close(std::string_view bracket) {
    if (!accept(bracket)) expected(fmt::format("',' or '{}'", bracket));
  }

  void expression() { operation(Precedence::none); }

  /// Operands joined by operators that bind more tightly than `outer`.
  void operation(Precedence outer) {
    signed_power();
    while (precedence_of(peek().text) > outer) {
      const auto& symbol = take();
      const auto precedence = precedence_of(symbol.text);
      operation(precedence);
      emit(Action::binary, symbol, 2);
      if (precedence == Precedence::comparison && precedence_of(peek().text) == precedence) {
        reject("comparisons do not chain; write (a < b) & (b < c)");
      }
    }
  }

  /// A power binds more tightly than a sign on its left, and less than one on its right.
  void signed_power() {
    if (++nesting_ > max_nesting) {
      reject(fmt::format("the expression is nested too deeply: the limit is {}", max_nesting));
    }
    if (at("-") || at("+") || at("~")) {
      const auto& sign = take();
      signed_power();
      emit(Action::unary, sign, 1);
    } else {
      atom();
      trailers();
      if (at("**")) {
        const auto& symbol = take();
        signed_power();
        emit(Action::binary, symbol, 2);
      }
    }
    --nesting_;
  }

  /// `module.function(...)`, which means the same as the function alone.
  void module_member() {
    const std::string module(take().text);
    take();
    const auto names = function_names(module);
    if (std::ranges::count(names, peek().text) == 0) {
      const bool has_name = peek().kind == Token::Kind::name;
      expected("a function of " + module, has_name ? api::suggestion(peek().text, names) : "");
    }
    atom();
  }

  void atom() {
    const auto& first = peek();
    if (first.kind == Token::Kind::literal) return emit(Action::literal, take());
    if (at("linalg") && tokens_[next_ + 1].text == ".") return module_member();
    // A variable may have these names, and attributes.
    if ((at("fft") || at("packed") || at("random")) && tokens_[next_ + 1].text == "." &&
        tokens_[next_ + 2].kind == Token::Kind::name && tokens_[next_ + 3].text == "(") {
      return module_member();
    }
    if (first.kind == Token::Kind::name && !at("not")) {
      take();
      return accept("(") ? call(first) : emit(Action::variable, first);
    }
    if (accept("(")) {
      if (accept(")")) return emit(Action::tuple, first);
      one_or_tuple(&Parser::expression, ")");
      return close(")");
    }
    if (!accept("[")) expected("a value");
    std::size_t count = 0;
    while (!at("]")) {
      expression();
      ++count;
      if (!accept(",")) break;
    }
    close("]");
    emit(Action::list, first, count);
  }

  bool at_lambda() const { return at("lambda") && tokens_[next_ + 1].kind == Token::Kind::name; }

  void lambda() {
    take();
    Instruction result{Action::lambda, take()};
    if (!accept(":")) expected("':'");
    Code outer = std::exchange(code_, {});
    expression();
    result.body = std::exchange(code_, std::move(outer));
    code_.push_back(std::move(result));
  }

  void call(const Token& function) {
    Instruction result{Action::call, function};
    while (!at(")")) {
      if (peek().kind == Token::Kind::name && tokens_[next_ + 1].text == "=") {
        result.keywords.push_back(take().text);
        take();
      } else if (!result.keywords.empty()) {
        expected("another keyword argument");
      }
      at_lambda() ? lambda() : expression();
      ++result.count;
      if (!accept(",")) break;
    }
    close(")");
    code_.push_back(std::move(result));
  }

  void trailers() {
    for (;;) {
      const auto& first = peek();
      if (accept("[")) {
        index();
        emit(Action::subscript, first, 2);
      } else if (accept(".")) {
        if (peek().kind != Token::Kind::name) expected("an attribute");
        emit(Action::attribute, take(), 1);
        if (at("(")) reject("there are no methods; write sum(x) for x.sum() or np.sum(x)");
      } else {
        return;
      }
    }
  }

  void index() {
    one_or_tuple(&Parser::index_entry, "]");
    close("]");
  }

  void index_entry() {
    const auto& first = peek();
    if (at(",") || at("]")) expected("an index");
    slice_part();
    if (!accept(":")) return;
    slice_part();
    if (accept(":")) {
      slice_part();
    } else {
      emit_none();
    }
    emit(Action::slice, first, 3);
  }

  void slice_part() { at(":") || at(",") || at("]") ? emit_none() : expression(); }
  void emit_none() { emit(Action::literal, Token{}); }

  std::string_view source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int nesting_ = 0;
  Code code_;
};

}  // namespace

std::vector<Step> parse(std::string_view source) {
  if (source.size() > max_source_bytes) {
    throw ValueError(fmt::format("the expression has {} bytes; the limit is {}", source.size(),
                                 max_source_bytes));
  }
  return Parser(source).program();
}

}  // namespace tilery::cli
