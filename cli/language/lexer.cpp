#include "lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "tilery/error.h"

namespace tilery::cli {
namespace {

// Longer symbols come first.
constexpr std::string_view symbols[] = {
    "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=",
    "*=",  "@=",  "/=",  "%=",  "&=", "|=", "^=", "+",  "-",  "*",  "@",  "/",  "%",  "&",
    "|",   "^",   "~",   "<",   ">",  "=",  "(",  ")",  "[",  "]",  ",",  ":",  ";",  "."};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }
bool continues_character(char c) { return (c & 0xc0) == 0x80; }  // in UTF-8

std::optional<Value> constant_named(std::string_view word) {
  if (word == "None") return None{};
  if (word == "True" || word == "False") return Scalar(word == "True");
  return std::nullopt;
}

int base_of(std::string_view number) {
  if (number.size() < 2 || number[0] != '0') return 10;
  const int letter = std::tolower(static_cast<unsigned char>(number[1]));
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  Token next() {
    skip_blanks();
    start_ = end_;
    if (end_ == source_.size()) return token(Token::Kind::end);
    const char first = peek();
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) return read_number();
    if (is_word_character(first)) return read_word();
    if (first == '\'' || first == '"') return read_string();
    if (accept("...")) return token(Token::Kind::literal, ellipsis);
    if (accept("\n")) return {Token::Kind::symbol, ";", start_};
    for (const auto symbol : symbols) {
      if (!accept(symbol)) continue;
      open_brackets_ += (first == '(' || first == '[') - (first == ')' || first == ']');
      return token(Token::Kind::symbol);
    }
    do ++end_;
    while (continues_character(peek()));
    reject("unexpected character");
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return end_ + ahead < source_.size() ? source_[end_ + ahead] : '\0';
  }

  bool accept(std::string_view word) {
    if (!source_.substr(end_).starts_with(word)) return false;
    end_ += word.size();
    return true;
  }

  std::string_view text() const { return source_.substr(start_, end_ - start_); }

  Token token(Token::Kind kind, Value literal = {}) const {
    return {kind, text(), start_, std::move(literal)};
  }

  [[noreturn]] void reject(std::string_view problem) const {
    syntax_error(source_, start_, fmt::format("{} '{}'", problem, text()));
  }

  void skip_blanks() {
    while (accept(" ") || accept("\t") || accept("\r") || (open_brackets_ > 0 && accept("\n"))) {
    }
  }

  Token read_word() {
    while (is_word_character(peek())) ++end_;
    if (auto constant = constant_named(text())) return token(Token::Kind::literal, *constant);
    return token(Token::Kind::name);
  }

  Token read_string() {
    const auto close = source_.find(peek(), start_ + 1);
    if (close == std::string_view::npos) syntax_error(source_, start_, "the string is not closed");
    end_ = close + 1;
    return token(Token::Kind::literal, std::string(text().substr(1, text().size() - 2)));
  }

  Token read_number() {
    const int base = base_of(source_.substr(start_));
    while (is_word_character(peek()) || peek() == '.') {
      const bool is_exponent = base == 10 && (peek() == 'e' || peek() == 'E');
      end_ += is_exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1;
    }
    std::string digits(text().substr(base == 10 ? 0 : 2));
    std::erase(digits, '_');
    const bool is_integer = base != 10 || std::ranges::all_of(digits, is_digit);
    return token(Token::Kind::literal, is_integer ? to_integer(digits, base) : to_float(digits));
  }

  Scalar to_integer(const std::string& digits, int base) const {
    std::uint64_t number = 0;
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number, base);
    if (error == std::errc::result_out_of_range) reject("64 bits cannot hold the integer");
    // Python refuses 010, which C reads as 8.
    const bool looks_octal = base == 10 && digits[0] == '0' && number != 0;
    if (error != std::errc{} || end != last || looks_octal) reject("malformed number");
    return number;
  }

  Scalar to_float(const std::string& digits) const {
    char* end = nullptr;
    const double number = std::strtod(digits.c_str(), &end);
    const std::string_view suffix = end;
    if (suffix == "j" || suffix == "J") return std::complex(0.0, number);
    if (!suffix.empty()) reject("malformed number");
    return number;
  }

  std::string_view source_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  int open_brackets_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::end) tokens.push_back(lexer.next());
  return tokens;
}

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character) &&
         !constant_named(text);
}

std::string locate(std::string_view source, std::size_t offset) {
  const auto before = source.substr(0, offset);
  const auto line = std::ranges::count(before, '\n') + 1;
  const auto on_line = before.substr(before.rfind('\n') + 1);
  const auto column = std::ssize(on_line) - std::ranges::count_if(on_line, continues_character) + 1;
  return line == 1 ? fmt::format("column {}", column)
                   : fmt::format("line {}, column {}", line, column);
}

void syntax_error(std::string_view source, std::size_t offset, std::string_view problem) {
  throw ValueError(fmt::format("syntax error at {}: {}", locate(source, offset), problem));
}

}  // namespace tilery::cli
