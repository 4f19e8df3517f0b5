#include "index/map_lexer.h"

#include <algorithm>
#include <charconv>

namespace tilery::index {
namespace {

constexpr std::size_t max_length = 65536;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '$' || c == '.'; }

std::string quote(std::string_view token) {
  constexpr std::size_t shown = 40;
  if (token.empty()) return "the end";
  if (token[0] < ' ' || token[0] > '~') {
    return fmt::format("the byte {:#04x}", static_cast<unsigned char>(token[0]));
  }
  return fmt::format("'{}{}'", token.substr(0, shown), token.size() > shown ? "..." : "");
}

}  // namespace

MapLexer::MapLexer(std::string_view text) : text_(text), token_(text.substr(0, 0)) {
  if (text.size() > max_length) {
    refuse(text.substr(max_length), fmt::format("the text is longer than {} bytes", max_length));
  }
  take();
}

bool MapLexer::at_number() const { return !token_.empty() && is_digit(token_[0]); }

bool MapLexer::at_name() const {
  return !token_.empty() && is_letter(token_[0]) && token_ != "floordiv" && token_ != "ceildiv" &&
         token_ != "mod";
}

std::string_view MapLexer::take() {
  const auto taken = token_;
  auto rest = text_.substr(taken.data() + taken.size() - text_.data());
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
  const std::size_t word = std::ranges::find_if_not(rest, is_in_word) - rest.begin();
  token_ = rest.substr(0, std::max<std::size_t>(word, rest.starts_with("->") ? 2 : 1));
  return taken;
}

std::int64_t MapLexer::take_number() {
  const bool hex = token_.starts_with("0x");
  const char* last = token_.data() + token_.size();
  std::int64_t number = 0;
  const auto [end, error] =
      std::from_chars(token_.data() + (hex ? 2 : 0), last, number, hex ? 16 : 10);
  if (end != last || error == std::errc::invalid_argument) expected("an integer");
  if (error != std::errc()) refuse<OverflowError>(token_, quote(token_) + " overflows 64 bits");
  take();
  return number;
}

bool MapLexer::accept(std::string_view token) {
  const bool found = token_ == token;
  if (found) take();
  return found;
}

void MapLexer::expect(std::string_view token) {
  if (!accept(token)) expected(quote(token));
}

void MapLexer::expected(std::string_view what) const {
  refuse(token_, fmt::format("expected {}, not {}", what, quote(token_)));
}

std::string MapLexer::locate(std::string_view token) const {
  const auto before = text_.substr(0, token.data() - text_.data());
  const auto breaks = std::ranges::count(before, '\n');
  if (breaks == 0) return fmt::format("column {}", before.size() + 1);
  return fmt::format("line {}, column {}", breaks + 1, before.size() - before.rfind('\n'));
}

}  // namespace tilery::index
