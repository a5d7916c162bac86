#include "ptx/lexer.h"

#include <algorithm>
#include <array>
#include <string>

#include "ptx/error.h"

namespace nanwatch::ptx {
namespace {

constexpr size_t kQuotedLength = 40;

constexpr auto kMattersInBlock = [] {
  std::array<bool, 256> table{};
  for (const char c : {'{', '}', '/', '"'}) table[c] = true;
  return table;
}();

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

}  // namespace

Lexer::Lexer(std::string_view text, size_t position) : text_(text), position_(position) {
  token_.text = text_.substr(position, 0);
  advance();
}

Token Lexer::next() {
  const Token token = token_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail("expected '" + std::string(text) + "'");
}

std::string_view Lexer::expect(Token::Kind kind, const char* what) {
  if (!at(kind)) fail(std::string("expected ") + what);
  return next().text;
}

void Lexer::skip_line() {
  position_ = std::min(text_.find('\n', position_), text_.size());
  advance();
}

void Lexer::skip_statement() {
  while (!accept(";")) {
    if (at(Token::Kind::end)) fail("expected ';'");
    advance();
  }
}

void Lexer::skip_block() {
  for (size_t depth = 1; depth > 0;) {
    const auto matters = [](char c) { return kMattersInBlock[static_cast<unsigned char>(c)]; };
    position_ = std::find_if(text_.begin() + position_, text_.end(), matters) - text_.begin();
    if (position_ == text_.size()) fail("a block is never closed");
    const char c = text_[position_];
    if (c == '"') {
      skip_string();
    } else if (!skip_comment()) {
      if (c == '{') ++depth;
      if (c == '}') --depth;
      ++position_;
    }
  }
  advance();
}

void Lexer::fail(std::string_view problem) const {
  const auto line = std::ranges::count(text_.substr(0, token_.text.data() - text_.data()), '\n') + 1;
  const std::string place =
      token_.text.empty() ? "the end" : "'" + std::string(token_.text.substr(0, kQuotedLength)) + "'";
  throw Error("PTX line " + std::to_string(line) + ", at " + place + ": " + std::string(problem));
}

bool Lexer::skip_comment() {
  if (char_at(position_) != '/') return false;
  if (char_at(position_ + 1) == '/') {
    position_ = std::min(text_.find('\n', position_), text_.size());
    return true;
  }
  if (char_at(position_ + 1) != '*') return false;
  const size_t end = text_.find("*/", position_ + 2);
  if (end == std::string_view::npos) fail("a comment is never closed");
  position_ = end + 2;
  return true;
}

void Lexer::skip_string() {
  ++position_;
  while (position_ < text_.size() && text_[position_] != '"') position_ += text_[position_] == '\\' ? 2 : 1;
  if (position_ >= text_.size()) fail("a string is never closed");
  ++position_;
}

void Lexer::skip_number() {
  bool is_decimal = true;
  while (is_word(char_at(position_)) || char_at(position_) == '.') {
    const char c = text_[position_++];
    const char following = char_at(position_);
    if (is_decimal && (c == 'e' || c == 'E') && (following == '+' || following == '-')) ++position_;
    is_decimal = is_decimal && (is_digit(c) || c == '.');
  }
}

void Lexer::advance() {
  do {
    while (is_space(char_at(position_))) ++position_;
  } while (skip_comment());

  const size_t begin = position_;
  const char first = char_at(position_);
  Token::Kind kind = Token::Kind::symbol;
  if (position_ == text_.size()) {
    kind = Token::Kind::end;
  } else if (is_digit(first)) {
    kind = Token::Kind::number;
    skip_number();
  } else if (first == '"') {
    kind = Token::Kind::string;
    skip_string();
  } else if (is_word(first) || ((first == '%' || first == '.') && is_word(char_at(position_ + 1)))) {
    kind = first == '.' ? Token::Kind::directive : Token::Kind::name;
    ++position_;
    while (true) {
      while (is_word(char_at(position_))) ++position_;
      if (first != '.' || text_.substr(position_, 2) != "::") break;
      position_ += 2;
    }
  } else {
    const bool is_shift = (first == '<' || first == '>') && char_at(position_ + 1) == first;
    position_ += is_shift ? 2 : 1;
  }
  token_ = {kind, text_.substr(begin, position_ - begin)};
}

}  // namespace nanwatch::ptx
