// Splits PTX into tokens, with one token of lookahead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace nanwatch::ptx {

struct Token {
  enum class Kind : uint8_t { end, name, directive, number, string, symbol };
  Kind kind = Kind::end;
  std::string_view text;  // with the leading dot, for a directive
};

class Lexer {
 public:
  // Reads `text` from `position` on. Errors count lines from the start of `text`.
  explicit Lexer(std::string_view text, size_t position = 0);

  const Token& peek() const { return token_; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view text) const { return token_.text == text; }
  Token next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, const char* what);

  void skip_line();
  void skip_statement();
  // At a '{': moves past its '}' without making tokens, which is what keeps indexing fast.
  void skip_block();

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  char char_at(size_t position) const { return position < text_.size() ? text_[position] : '\0'; }
  void advance();
  bool skip_comment();
  void skip_string();
  void skip_number();

  std::string_view text_;
  size_t position_;
  Token token_;
};

}  // namespace nanwatch::ptx
